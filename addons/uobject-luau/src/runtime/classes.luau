-- Classes. Each path has one proxy for good, so a reload reaches every script that holds the class.
local host, runtime = ...

local class_paths = {} -- proxy -> path
local records = {} -- by path: `proxy`; for a script's class also `methods`, `version`, and `draft` while its file runs
runtime.class_paths = class_paths

local MOST_CLASSES = 1000
local defined = 0

-- What the nearest script's class in `lineage` has under this name.
function runtime.inherited(lineage, key)
	for _, path in lineage do
		local methods = records[path] and records[path].methods
		if methods and methods[key] ~= nil then
			return methods[key]
		end
	end
	return nil
end

function runtime.all_inherited(lineage)
	local all = {}
	for _, path in lineage do
		for key in records[path] and records[path].methods or {} do
			all[key] = true
		end
	end
	return all
end

local function extend(parent, name, spec)
	local version = runtime.version
	if not version or not version.drafts then
		error("a class can only be declared while its file loads", 0)
	elseif type(name) ~= "string" or #name > 100 or not string.match(name, "^%a[%w_]*$") then
		error('a class needs a name of letters and digits: write `Parent.extend("Name", { … })`', 0)
	elseif spec ~= nil and type(spec) ~= "table" then
		error("a class's declaration is a table", 0)
	elseif defined + #version.drafts >= MOST_CLASSES and not records[`/Script/Mods.{name}`] then
		error(`scripts may declare at most {MOST_CLASSES} classes`, 0)
	end
	local path = `/Script/Mods.{name}`
	local proxy = runtime.class(path)
	local record = records[path]
	local holder = record.draft and record.draft.version or record.version
	if record.draft or (holder and not holder.has_ended and holder.name ~= version.name) then
		error(`{holder.name} already declares the class {name}`, 0)
	end
	local file, line = debug.info(3, "sl")
	record.draft =
		{ name = name, path = path, parent = parent, spec = spec, methods = {}, version = version, file = file, line = line }
	table.insert(version.drafts, record.draft)
	return proxy
end

local function find_method(record, key)
	if record.draft then
		local own = record.draft.methods[key]
		return if own ~= nil then own else records[record.draft.parent].proxy[key]
	end
	local found = record.cache[key]
	if found == nil then
		local lineage = host.class_lineage(record.path)
		found = runtime.inherited(lineage, key)
		if found == nil then
			found = type(key) == "string" and runtime.bind(host.class_method(record.path, key))
				or host.no_class_member(record.path, tostring(key), runtime.keys(record.own, runtime.all_inherited(lineage)))
		end
		record.cache[key] = found
	end
	return found
end

function runtime.class(path)
	if records[path] then
		return records[path].proxy
	end
	local proxy, own = newproxy(true), {}
	local record = { path = path, proxy = proxy, own = own, cache = runtime.new_cache() }

	function own.new(values, options)
		if values == proxy then
			error("write `Class.new(…)` with a dot", 0)
		end
		return host.new(path, values, options)
	end
	function own.all()
		return host.all(path)
	end
	function own.extend(name, spec)
		return (extend(path, name, spec))
	end

	local meta = getmetatable(proxy)
	function meta.__index(_, key)
		return own[key] or find_method(record, key)
	end
	function meta.__newindex(_, key, value)
		if not record.draft or record.draft.version ~= runtime.version then
			error("only the file that declares a class can add to it, while it loads", 0)
		elseif own[key] then
			error(`every class has \`{key}\` already`, 0)
		end
		record.draft.methods[key] = value
	end
	function meta.__tostring()
		return (string.match(path, "[^.]*$"))
	end
	meta.__metatable = false
	records[path], class_paths[proxy] = record, path
	return proxy
end

-- The draft's class has been defined.
function runtime.adopt(draft)
	local record = records[draft.path]
	defined += if record.methods then 0 else 1
	record.methods, record.version, record.draft = draft.methods, draft.version, nil
	runtime.clear_caches()
end

function runtime.discard(draft)
	records[draft.path].draft = nil
end
