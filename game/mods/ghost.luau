-- A mod. Change it and save while the game runs.
local Ghost = Enemy.extend("Ghost", {
	doc = "Drifts in waves, fades now and then, and has to be shot down twice.",
	defaults = { glyph = "&", tint = Tint.Cyan, health = 1, bounty = 30 },
	properties = { age = 0, lives = { type = "u8", default = 2 } },
})

function Ghost:enter_tree()
	task.spawn(self, function()
		while true do
			task.wait(if self.visible then 1.5 else 0.4)
			self.visible = not self.visible
		end
	end)
end

function Ghost:swerve(delta)
	self.age += delta
	return math.sin(self.age)
end

function Ghost:die()
	self.lives = math.max(self.lives - 1, 0)
	if self.lives == 0 then
		Enemy.die(self)
	else
		self.health, self.tint = 1, Tint.White
	end
end
