-- Written by uobject-luau from the program's classes.

export type Connection = { disconnect: (self: Connection) -> () }
export type Task = { cancel: (self: Task) -> () }
export type Delegate<T...> = {
	connect: ((self: Delegate<T...>, listener: (T...) -> ()) -> Connection)
		& ((self: Delegate<T...>, owner: Object, listener: (T...) -> ()) -> Connection),
	broadcast: (self: Delegate<T...>, T...) -> (),
	wait: (self: Delegate<T...>) -> T...,
}
export type NewOptions = { name: string?, outer: Object?, template: Object? }
export type ClassDeclaration = {
	doc: string?,
	properties: { [string]: any }?,
	defaults: { [string]: any }?,
	functions: { [string]: { parameters: { string }?, result: string?, doc: string? } }?,
}

declare function find(path: string): any
declare script: { name: string, state: { [any]: any }, on_load: (start: () -> ()) -> () }
declare task: {
	spawn: ((owner: Object, body: (...any) -> (), ...any) -> Task) & ((body: (...any) -> (), ...any) -> Task),
	wait: (seconds: number?) -> (),
}
