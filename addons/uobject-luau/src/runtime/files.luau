-- Files, their versions and their globals. `runtime.version` is the version that is loading, if one is.
local host, runtime, standard = ...

local files = {} -- by name: `state`, and the `version` and `exports` of the last load that succeeded
local shared = {} -- the host's globals, and the classes and enums that have been asked for

local function file_named(name)
	files[name] = files[name] or { state = {} }
	return files[name]
end

local function finish(version)
	version.has_ended = true
	for callback in version.callbacks do
		runtime.cancel(callback)
	end
end

function runtime.begin_version(name)
	local version = { name = name, drafts = {}, starts = {}, callbacks = runtime.weak("k"), depth = host.depth() }
	version.outer, runtime.version = runtime.version, version
	return version
end

local function close(version)
	for _, draft in version.drafts do
		runtime.discard(draft)
	end
	runtime.version, version.outer, version.drafts = version.outer, nil, nil
end

function runtime.end_version(version, is_good, exports)
	-- A required file may have had no memory left to tidy up after itself.
	while runtime.version ~= version do
		finish(runtime.version)
		close(runtime.version)
	end
	close(version)
	local file, loser = file_named(version.name), version
	if is_good then
		loser, file.version, file.exports = file.version, version, exports
	end
	if loser then
		finish(loser)
	end
end

-- Each runs as a task of the version, so that it may wait, and what it connects ends with the version.
function runtime.start_version(version)
	local starts = version.starts
	version.starts = nil
	for _, start in starts do
		runtime.spawn_for(version, start)
	end
end

function runtime.forget_file(name)
	if files[name] and files[name].version then
		finish(files[name].version)
	end
	files[name] = nil
end

function runtime.set_global(name, value)
	shared[name] = value
end

function runtime.enum(name, variants)
	local function refuse(_, key)
		host.unknown(`{name} has no variant`, tostring(key), runtime.keys(variants))
	end
	return table.freeze(setmetatable(variants, table.freeze({ __index = refuse })))
end

local function find_global(environment, name)
	local value = standard[name]
	if value == nil then
		value = shared[name]
	end
	if value == nil then
		value = host.global(tostring(name), runtime.keys(environment, standard, shared))
		shared[name] = value
	end
	return value
end

local bare, furnished = { __index = standard }, { __index = find_global }

function runtime.bare_environment()
	return setmetatable({}, bare)
end

function runtime.furnish(environment, name, version)
	local function on_load(start)
		if type(start) ~= "function" or not version or not version.starts then
			error("`script.on_load` takes a function, while the file loads", 0)
		end
		table.insert(version.starts, start)
	end
	environment.script = table.freeze({ name = name, state = file_named(name).state, on_load = on_load })
	function environment.require(path)
		return files[host.require(name, path)].exports
	end
	setmetatable(environment, furnished)
end
