//! Typed classes read files of shipped projects. Each test does nothing unless the corpus has its file.

use uobject::ErrorKind;
use uobject::prelude::*;

use crate::corpus::corpus;

/// The defaults of `T` under this file. The classes have only some of the file's keys, but all members of its structs.
fn read<T: uobject::UClass>(name: &str) -> Option<Ref<T>> {
    let mut config = Config::new();
    config.add_file(corpus().into_iter().find(|path| path.ends_with(name))?).unwrap();
    for warning in set_config(config).unwrap() {
        assert!(warning.kind() == ErrorKind::NotFound && warning.message().contains("no config property"), "{warning}");
    }
    Some(default_object::<T>().borrow())
}

#[uenum]
#[derive(Clone, Copy, Debug, PartialEq)]
enum CollisionEnabled {
    #[default]
    NoCollision,
    QueryOnly,
    QueryAndPhysics,
}

#[uenum]
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(clippy::enum_variant_names, reason = "the file spells them so")]
enum Response {
    EcrIgnore,
    EcrOverlap,
    #[default]
    EcrBlock,
}

#[ustruct]
#[derive(Clone)]
struct ChannelResponse {
    channel: String,
    response: Response,
}

#[ustruct]
#[derive(Clone)]
struct Profile {
    name: String,
    collision_enabled: CollisionEnabled,
    object_type_name: Name,
    custom_responses: Vec<ChannelResponse>,
    help_message: String,
    can_modify: bool,
}

#[uclass(path = "/Script/Engine.CollisionProfile", config = "Engine")]
struct CollisionProfile {
    #[uproperty(config)]
    profiles: Vec<Profile>,
}

#[uobject::test]
fn collision_profiles() {
    let Some(collision) = read::<CollisionProfile>("GASDocumentation-DefaultEngine.ini") else { return };
    assert_eq!(collision.profiles.len(), 19);
    let profile = |name| collision.profiles.iter().find(|profile| profile.name == name).unwrap();
    assert!(
        profile("BlockAll").custom_responses.is_empty() && profile("BlockAll").help_message.ends_with("response. ")
    );
    let spectator = profile("Spectator");
    assert_eq!((spectator.collision_enabled, spectator.custom_responses.len()), (CollisionEnabled::QueryOnly, 8));
    let responses: Vec<_> = spectator.custom_responses.iter().map(|it| (it.channel.as_str(), it.response)).collect();
    assert_eq!(responses[..2], [("WorldStatic", Response::EcrBlock), ("Pawn", Response::EcrIgnore)]);
}

#[ustruct]
#[derive(Clone)]
struct ActionMapping {
    action_name: String,
    key: String,
    shift: bool,
    ctrl: bool,
    alt: bool,
    cmd: bool,
}

#[ustruct]
#[derive(Clone)]
struct AxisMapping {
    axis_name: String,
    key: String,
    scale: f32,
}

#[uclass(path = "/Script/Engine.InputSettings", config = "Input")]
struct InputSettings {
    #[uproperty(config)]
    action_mappings: Vec<ActionMapping>,
    #[uproperty(config)]
    axis_mappings: Vec<AxisMapping>,
    #[uproperty(config)]
    console_keys: Vec<String>,
    #[uproperty(config)]
    fov_scale: f32,
    #[uproperty(config)]
    enable_mouse_smoothing: bool,
}

#[uobject::test]
fn input_mappings() {
    let Some(input) = read::<InputSettings>("GASDocumentation-DefaultInput.ini") else { return };
    assert_eq!((input.action_mappings.len(), input.axis_mappings.len()), (10, 10));
    let (jump, look) = (&input.action_mappings[0], &input.axis_mappings[9]);
    assert_eq!((jump.action_name.as_str(), jump.key.as_str(), jump.shift), ("Jump", "SpaceBar", false));
    assert_eq!((look.axis_name.as_str(), look.key.as_str(), look.scale), ("LookUp", "MouseY", -1.0));
    assert_eq!(
        (input.console_keys.join(" "), input.fov_scale, input.enable_mouse_smoothing),
        ("Tilde".into(), 0.01111, true)
    );
}

#[ustruct]
#[derive(Clone)]
struct TagRow {
    tag: String,
    dev_comment: String,
}

#[uclass(path = "/Script/GameplayTags.GameplayTagsSettings")]
struct GameplayTagsSettings {
    #[uproperty(config)]
    gameplay_tag_list: Vec<TagRow>,
    #[uproperty(config)]
    commonly_replicated_tags: Vec<Name>,
    #[uproperty(config)]
    invalid_tag_characters: String,
}

#[uobject::test]
fn gameplay_tags() {
    let Some(tags) = read::<GameplayTagsSettings>("GASDocumentation-DefaultGameplayTags.ini") else { return };
    assert_eq!((tags.gameplay_tag_list.len(), tags.gameplay_tag_list[31].tag.as_str()), (32, "State.Sprinting"));
    assert_eq!(tags.commonly_replicated_tags[1].to_string(), "State.AimDownSights.Removal");
    assert_eq!(tags.invalid_tag_characters, "\"',");
}

#[ustruct]
#[derive(Clone)]
struct CharSpeech {
    char_speech: Name,
    personality_variant: Vec<String>,
}

#[ustruct]
#[derive(Clone)]
struct PersonalitySpeech {
    personality: String,
    char_speeches: Vec<CharSpeech>,
}

#[uclass(path = "/Script/XComGame.CHHelpers")]
struct Helpers {
    #[uproperty(config)]
    personality_speech: Vec<PersonalitySpeech>,
    #[uproperty(config)]
    noise_alert_sound_range: i32,
    #[uproperty(config)]
    f_squad_member_dead_voiceline_delay: f32,
    #[uproperty(config)]
    interruptions_give_action_points: bool,
}

#[uobject::test]
fn an_xcom_struct_array() {
    let Some(helpers) = read::<Helpers>("Highlander-XComGame.ini") else { return };
    assert_eq!(helpers.personality_speech.len(), 11);
    let cocky = &helpers.personality_speech[7];
    assert_eq!((cocky.personality.as_str(), cocky.char_speeches.len()), ("Personality_TLE2", 12));
    assert_eq!(cocky.char_speeches[0].personality_variant, ["Moving_COLD", "Moving_LAID_BACK"]);
    assert_eq!((helpers.noise_alert_sound_range, helpers.f_squad_member_dead_voiceline_delay), (27, 3.0));
    assert!(helpers.interruptions_give_action_points);
}
