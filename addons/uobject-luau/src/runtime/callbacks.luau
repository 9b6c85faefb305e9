-- Listeners and tasks. A callback lies in its holder, a table that belongs to its owner. The realm has its number.
local host, runtime = ...

local callbacks = runtime.weak("v") -- by number
local jobs = runtime.weak("kv") -- a task's thread -> its job
local unowned = {} -- the holder of tasks that have no owner
local last_number = 0
runtime.callbacks = callbacks

local function cancel(callback)
	callback.holder[callback], callback.run = nil, nil
	local link = callback.link
	if link then
		callback.link = nil
		host.unlink(link)
	end
end
runtime.cancel = cancel

-- One that a version of a file makes while it loads ends with that version, since the next makes its own.
local function new_callback(owner, version, run, link)
	last_number += 1
	local callback = { holder = if owner then runtime.attached(owner, "kept") else unowned, run = run }
	callbacks[last_number] = callback
	callback.link = link(last_number)
	callback.holder[callback] = true
	if version then
		version.callbacks[callback] = true
	end
	return callback
end

function runtime.fire(number, ...)
	local run = callbacks[number] and callbacks[number].run
	if run then
		run(...)
	end
end

function runtime.place_of_callback(number)
	return debug.info(callbacks[number].run, "sl")
end

local function resume(job, ...)
	job.depth = job.version and host.depth()
	local is_ok, problem = coroutine.resume(job.thread, ...)
	if not is_ok then
		host.task_failed(problem, debug.traceback(job.thread))
	end
end

local function suspend(link)
	local job = jobs[coroutine.running()]
	if not job or not coroutine.isyieldable() then
		error("only a task can wait; start one with `task.spawn`", 0)
	end
	local has_ended = job.has_ended or (job.version and job.version.has_ended)
	if not has_ended and (not job.id or host.is_alive(job.id)) then
		job.waiting = new_callback(job.id, job.version, function(...)
			cancel(job.waiting)
			resume(job, ...)
		end, function(number)
			return link(job.id, number)
		end)
	end
	return coroutine.yield()
end

-- An override or listener that the loading code sets off runs deeper, and what it starts is not the version's.
local function present_version()
	local version, job = runtime.version, jobs[coroutine.running()]
	if version then
		return if version.depth == host.depth() then version else nil
	end
	return if job and job.version and job.depth == host.depth() then job.version else nil
end

local function spawn(version, id, body, ...)
	if type(body) ~= "function" then
		error("`task.spawn` takes a function, after the owner if there is one", 0)
	end
	local job = { thread = coroutine.create(body), id = id, owner = id and runtime.metas[id], version = version }
	jobs[job.thread] = job
	resume(job, ...)
	return table.freeze({
		cancel = function()
			job.has_ended = true
			if job.waiting then
				cancel(job.waiting)
			end
		end,
	})
end

function runtime.spawn_for(version, body)
	spawn(version, nil, body)
end

runtime.task = {}

function runtime.task.spawn(first, ...)
	if type(first) == "function" then
		return spawn(present_version(), nil, first, ...)
	end
	return spawn(present_version(), runtime.id_of(first, "a task's owner"), ...)
end

function runtime.task.wait(seconds)
	suspend(function(owner, number)
		return host.schedule(owner, seconds or 0, number)
	end)
end

local function view_of(delegate, name)
	return runtime.views[delegate] or error(`write \`delegate:{name}(…)\` with a colon`, 0)
end

function runtime.of_delegate.connect(self, first, second)
	local view = view_of(self, "connect")
	local owner = if second == nil then nil else runtime.id_of(first, "a listener's owner")
	local listener = second or first
	if type(listener) ~= "function" then
		error("`connect` takes a function, after the owner if there is one", 0)
	end
	local callback = new_callback(owner or view.id, present_version(), listener, function(number)
		return host.subscribe(view.id, view.place, owner, number)
	end)
	return table.freeze({
		disconnect = function()
			cancel(callback)
		end,
	})
end

function runtime.of_delegate.wait(self)
	local view = view_of(self, "wait")
	return suspend(function(owner, number)
		return host.subscribe(view.id, view.place, owner, number)
	end)
end

function runtime.of_delegate.broadcast(self, ...)
	local view = view_of(self, "broadcast")
	host.broadcast(view.id, view.place, ...)
end
