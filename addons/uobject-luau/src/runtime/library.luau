-- The standard library as scripts see it: without the ways out of the sandbox, and aware of views.
local host, runtime, standard = ...

for _, name in { "getfenv", "setfenv", "loadstring", "require", "collectgarbage", "newproxy" } do
	standard[name] = nil
end
-- `debug.info` would hand out this code's functions.
standard.debug = { traceback = debug.traceback }
standard.task = runtime.task
standard.find = host.find

function standard.print(...)
	local texts = table.pack(...)
	for position = 1, texts.n do
		texts[position] = tostring(texts[position])
	end
	host.print(table.concat(texts, " "))
end

local views = runtime.views

-- Luau's fast built-in calls come here only for what is not a table.
local function aware(plain, of_view)
	return function(subject, ...)
		local view = views[subject]
		if view then
			return of_view(subject, view, ...)
		end
		return plain(subject, ...)
	end
end

-- A table of what indexing gives, so structs are views.
local function elements(list)
	local all = table.create(#list)
	for position, element in runtime.iterate(list) do
		all[position] = element
	end
	return all
end

local function reading(plain)
	return aware(plain, function(list, _, ...)
		return plain(elements(list), ...)
	end)
end

standard.pairs, standard.ipairs = aware(pairs, runtime.iterate), aware(ipairs, runtime.iterate)
standard.unpack = reading(unpack)

local tables = table.clone(table)
standard.table = tables
tables.concat, tables.find, tables.unpack = reading(table.concat), reading(table.find), standard.unpack

tables.insert = aware(table.insert, function(_, view, ...)
	if select("#", ...) == 1 then
		return host.insert(view.id, view.place, nil, ...)
	end
	return host.insert(view.id, view.place, ...)
end)

tables.remove = aware(table.remove, function(_, view, position)
	return host.remove(view.id, view.place, position)
end)

tables.clear = aware(table.clear, function(_, view)
	return host.clear(view.id, view.place)
end)

tables.clone = aware(table.clone, function(_, view)
	return host.copy(view.id, view.place)
end)

tables.sort = aware(table.sort, function(list, view, is_before)
	local all, order = elements(list), {}
	for position = 1, #list do
		order[position] = position
	end
	table.sort(order, function(a, b)
		return if is_before then is_before(all[a], all[b]) else all[a] < all[b]
	end)
	host.reorder(view.id, view.place, order)
end)
