-- A mod that adds a monster. It heals, and keeps count of who has hit it.
local Troll = Monster.extend("Troll", {
	defaults = { health = 30, loot = { "Club", "Bone" } },
	properties = {
		healing = { type = "u32", default = 1, range = { 0, 10 }, doc = "The health that it regains at a time." },
		grudge = 0,
	},
})

function Troll:enter_tree()
	self.on_hit:connect(function(damage)
		self.grudge += damage
		self.loot[2] = "Key"
	end)
	task.spawn(self, function()
		while true do
			task.wait(1)
			self.health += self.healing
		end
	end)
end

function Troll:update_frame(delta)
	self.position.x += 2 * delta
end

function Troll:armor()
	return Monster.armor(self) + 2
end
