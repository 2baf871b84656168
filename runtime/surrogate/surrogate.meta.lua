---@meta host.surrogate
-- A Gaussian process over discrete points, written in C. A point is a string with one byte for each
-- column: its level there, counted from 0.
local surrogate = {}

surrogate.MAX_COLUMNS = 64

---@class SurrogateLevel
---@field position number from 0 to 1; levels that lie close together are taken to be alike
---@field kind integer so are levels of one kind
---@field prior number what it is expected to add to the target, before any evidence

---@class Surrogate
local Surrogate = {} -- luacheck: ignore 241 (only its methods are declared)

---@param columns SurrogateLevel[][] at most 255 levels each
---@return Surrogate
function surrogate.new(columns) end

--- Replaces the points. What it has learned about the columns stays.
---@param points string[] at most 256; those beyond the targets await their results
---@param targets number[] at least one, with a spread of about 1; higher is better
---@param steps integer of learning
function Surrogate:fit(points, targets, steps) end

--- The point with the highest gain (the log of its expected improvement), if that is above `bar`.
---@param points string[]
---@param bar number
---@return integer? index
---@return number gain
function Surrogate:best(points, bar) end

return surrogate
