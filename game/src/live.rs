//! The option `--inspect`, which serves the running game to a browser.

use std::ffi::OsString;

use uobject::Result;

/// Starts the inspector if the command line asks for it, and gives the other arguments.
pub fn start_if_asked() -> Result<Vec<OsString>> {
    let (asked, others): (Vec<_>, _) = std::env::args_os().skip(1).partition(|argument| argument == "--inspect");
    if !asked.is_empty() {
        uobject_remote::serve()?;
        // The game's screen will hide the address.
        eprintln!("Open that address, and press Enter to play.");
        std::io::stdin().read_line(&mut String::new())?;
    }
    Ok(others)
}
