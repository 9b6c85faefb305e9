-- Views of the structs, containers and delegates inside objects. A view holds its object and a place, and no value.
local host, runtime = ...

local views = runtime.weak("kv") -- proxy -> its meta, which has `id`, `place` and `form`
local metas = runtime.metas
runtime.views = views
runtime.of_delegate = {}

local function get(id, place, key)
	local value, form = host.get(id, place, key)
	return if form then runtime.new_view(id, value, form) else value
end
runtime.get = get

local function index(self, key)
	local view = views[self]
	return get(view.id, view.place, key)
end

local function index_delegate(_, key)
	local methods = runtime.of_delegate
	return methods[key] or host.unknown("a delegate has no function", tostring(key), runtime.keys(methods))
end

local function newindex(self, key, value)
	local view = views[self]
	host.set(view.id, view.place, key, value)
end

local function length(self)
	local view = views[self]
	return host.length(view.id, view.place)
end

local function spell(value)
	if type(value) ~= "table" then
		return if type(value) == "string" then string.format("%q", value) else tostring(value)
	end
	local parts = {}
	for key, item in value do
		local label = if key == #parts + 1 then "" elseif type(key) == "string" then `{key} = ` else `[{spell(key)}] = `
		table.insert(parts, label .. spell(item))
	end
	return "{" .. table.concat(parts, ", ") .. "}"
end

-- From a copy, which has no hidden fields.
local function text(self)
	local view = views[self]
	return if view.form == "delegate" then "delegate" else spell(host.copy(view.id, view.place))
end

local function next_element(self, position)
	position += 1
	if position <= length(self) then
		return position, self[position]
	end
	return nil
end

local function iterate(self)
	local view = views[self]
	if view.form == "list" then
		return next_element, self, 0
	end
	local keys, position = host.keys(view.id, view.place), 0
	return function()
		repeat
			position += 1
			local key = keys[position]
			local value = if key == nil then nil else self[key]
			if value ~= nil then
				return key, value
			end
		until key == nil
		return nil
	end
end
runtime.iterate = iterate

-- For a struct that every object of a class has at this place.
function runtime.struct_shape(place)
	return runtime.new_shape(place, function(id, key)
		return get(id, place, key)
	end)
end

function runtime.new_view(id, place, form, shape)
	local proxy = newproxy(true)
	local view = getmetatable(proxy)
	if shape then
		view.__index, view.__newindex = shape(id)
	else
		view.__index, view.__newindex = if form == "delegate" then index_delegate else index, newindex
	end
	view.__len, view.__iter, view.__tostring, view.__metatable = length, iterate, text, false
	view.owner, view.id, view.place, view.form = metas[id], id, place, form
	views[proxy] = view
	return proxy
end
