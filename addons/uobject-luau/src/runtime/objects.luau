-- Objects. Each has one proxy, an empty userdata whose own metatable, its "meta", holds what scripts attach to it.
-- Luau has no ephemerons, so no value in a table with weak keys may lead strongly to its key.
local host, runtime = ...

local function weak(mode)
	return setmetatable({}, { __mode = mode })
end

local ids = weak("k") -- proxy -> the object's number
local proxies, metas = weak("v"), weak("v") -- by number
local anchored = {} -- number -> meta, for each object that has something to lose
runtime.weak, runtime.ids, runtime.proxies, runtime.metas, runtime.anchored = weak, ids, proxies, metas, anchored
runtime.wide = weak("v") -- digits -> the integer

-- All that is looked up once for a class. A reload empties them.
local caches = weak("k")

function runtime.new_cache()
	local cache = {}
	caches[cache] = true
	return cache
end

function runtime.clear_caches()
	for cache in caches do
		table.clear(cache)
	end
	for _, meta in metas do
		meta.views = nil
	end
end

function runtime.keys(...)
	local keys = {}
	for _, source in { ... } do
		for key in source do
			if type(key) == "string" then
				table.insert(keys, key)
			end
		end
	end
	return keys
end

function runtime.id_of(object, what)
	return ids[object] or error(`{what} must be an object, not {if object == nil then "nil" else `a {type(object)}`}`, 0)
end

-- The table under `key` that lives as long as the object.
function runtime.attached(id, key)
	local meta = metas[id]
	meta[key] = meta[key] or {}
	anchored[id] = meta
	return meta[key]
end

-- A shape is how the fields at one place in the objects of one class are read and written. It gives the `__index` and
-- `__newindex` for an object's number. `other` answers for a key that is no field, and `always` has the methods that
-- an object has even when it is dead or hidden.
function runtime.new_shape(place, other, always)
	local getters, setters, methods = runtime.new_cache(), runtime.new_cache(), runtime.new_cache()

	local function learn(id, key)
		if type(key) ~= "string" then
			return nil
		end
		local form, found, setter = host.property(id, place, key)
		if form == "leaf" then
			getters[key], setters[key] = found, setter
		elseif form == "varying" then
			getters[key] = function(id)
				return runtime.get(id, place, key)
			end
		elseif form then
			local shape = form == "struct" and runtime.struct_shape(found) or nil
			getters[key] = function(id)
				local meta = metas[id]
				meta.views = meta.views or {}
				local view = meta.views[found] or runtime.new_view(id, found, form, shape)
				meta.views[found] = view
				return view
			end
		end
		return getters[key]
	end

	local function index_slowly(id, key)
		if always and always[key] and not host.is_open(id) then
			return always[key]
		end
		local get = learn(id, key)
		if get then
			return get(id)
		end
		return other(id, key, methods)
	end

	local function set_slowly(id, key, value)
		if not getters[key] then
			learn(id, key)
		end
		if setters[key] then
			setters[key](id, value)
		else
			host.set(id, place, key, value)
		end
	end

	return function(id)
		local function index(_, key)
			local get = getters[key]
			if get then
				return (get(id))
			end
			return methods[key] or index_slowly(id, key)
		end
		local function newindex(_, key, value)
			local set = setters[key]
			if set then
				set(id, value)
			else
				set_slowly(id, key, value)
			end
		end
		return index, newindex
	end
end

local function builtin(name)
	local call = host[name]
	return function(self, ...)
		return call(ids[self] or error(`\`{name}\` needs an object: write \`object:{name}(…)\``, 0), ...)
	end
end

local of_object = { get_name = builtin("get_name"), get_outer = builtin("get_outer"), destroy = builtin("destroy") }
local of_node = {}
for _, name in { "get_parent", "get_children", "find_child", "remove_from_parent" } do
	of_node[name] = builtin(name)
end

function of_object.get_class(self)
	return runtime.class(host.get_class(runtime.id_of(self, "the receiver of `get_class`")))
end

function of_node.add_child(self, child)
	host.add_child(runtime.id_of(self, "the receiver of `add_child`"), runtime.id_of(child, "a child"))
end

local of_any = { is_alive = builtin("is_alive"), is_running = builtin("is_running") }

function of_any.is_a(self, class)
	local path = runtime.class_paths[class] or error("`is_a` takes a class", 0)
	return host.is_a(runtime.id_of(self, "the receiver of `is_a`"), path)
end

-- Makes one of the host's functions take a proxy. Passing `...` on is slow, so the commonest case avoids it.
function runtime.bind(call, parameters)
	if call and parameters <= 1 then
		return function(self, first, extra)
			return (call(ids[self], first, extra))
		end
	end
	return call and function(self, ...)
		return call(ids[self], ...)
	end
end

local root_place = host.root_place()
local shapes = {}

local function class_shape(id)
	local lineage = host.lineage(id)
	local own = if host.is_node(id) then of_node else {}
	return runtime.new_shape(root_place, function(id, key, methods)
		if key == "script_state" then
			return runtime.attached(id, "state")
		end
		local found = runtime.inherited(lineage, key)
		if found == nil then
			found = type(key) == "string" and runtime.bind(host.method(id, key)) or own[key] or of_object[key] or of_any[key]
		end
		if found == nil then
			local names = runtime.keys(of_any, of_object, own, { script_state = true }, runtime.all_inherited(lineage))
			host.no_member(id, tostring(key), names)
		end
		methods[key] = found
		return found
	end, of_any)
end

local function describe(self)
	return host.describe(ids[self])
end

function runtime.proxy(id)
	local class = host.class_key(id)
	local shape = shapes[class] or class_shape(id)
	shapes[class] = shape
	local proxy = newproxy(true)
	local meta = getmetatable(proxy)
	meta.__index, meta.__newindex = shape(id)
	meta.__tostring, meta.__metatable, meta.proxy = describe, false, proxy
	ids[proxy], metas[id], proxies[id] = id, meta, proxy
	return proxy
end

-- A method as Rust calls it: with the object's number.
function runtime.entry(method)
	local new_proxy = runtime.proxy
	local parameters, takes_more = debug.info(method, "a")
	if parameters <= 3 and not takes_more then
		return function(id, first, second)
			return (method(proxies[id] or new_proxy(id), first, second))
		end
	end
	return function(id, ...)
		return method(proxies[id] or new_proxy(id), ...)
	end
end
