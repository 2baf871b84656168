-- Which nodes are paired in each round of a screen. In round k, a node meets the one whose number
-- differs in bit k: first its neighbour, then nodes ever further away, as HPL's messages do.
local tables = require("support.tables")

---@alias PairRound integer[][] pairs of node numbers; no node is in two

---@param count integer
---@param distance integer a power of two
---@return PairRound
local function at_distance(count, distance)
  local round, waiting = {}, nil
  for node = 0, count - 1 do
    local partner = node ~ distance
    if partner < count then
      round[#round + 1] = node < partner and { node + 1, partner + 1 } or nil
    elseif waiting then
      round[#round + 1], waiting = { waiting + 1, node + 1 }, nil
    else
      waiting = node
    end
  end
  return round
end

--- With only one partner, a node could not be told from it. The last nodes may have had no more.
---@param count integer
---@param rounds PairRound[]
---@return PairRound
local function second_partners(count, rounds)
  local only, round, busy = {}, {}, {}
  for _, pair in ipairs(tables.join(table.unpack(rounds))) do
    for side, node in ipairs(pair) do
      local partner = pair[3 - side]
      only[node] = (only[node] == nil or only[node] == partner) and partner
    end
  end
  for node = count, 1, -1 do
    local partner = only[node] and not busy[node] and count or 0
    while partner == node or partner == only[node] or busy[partner] do
      partner = partner - 1
    end
    if partner > 0 then
      round[#round + 1], busy[node], busy[partner] = { partner, node }, true, true
    end
  end
  return round
end

--- At most log2(count) + 1 rounds, rounded up. Two nodes meet twice.
---@param count integer
---@return PairRound[]
return function(count)
  local rounds, distance = {}, 1
  while distance < count do
    rounds[#rounds + 1], distance = at_distance(count, distance), 2 * distance
  end
  local last = count == 2 and rounds[1] or second_partners(count, rounds)
  rounds[#rounds + 1] = last[1] and last
  return rounds
end
