-- Which external channel of which card is cabled to which. There is no switch, so a design talks
-- only to neighbours. Channels 0 and 2 lead forwards, and arrive at the next card's 1 and 3.
local tables = require("support.tables")

local routing = {}

routing.CHANNELS = 4

--- Both directions of one link. Cards are ranks, and like channels count from 0.
---@class Cable
---@field card integer
---@field channel integer
---@field far_card integer
---@field far_channel integer

---@class Routing
---@field shape string
---@field cards integer
---@field cables Cable[]

---@param shape string
---@param cards integer
---@param ahead fun(card: integer): integer, integer where its channels 0 and 2 lead
---@return Routing
local function cabled(shape, cards, ahead)
  local cables = {}
  for card = 0, cards - 1 do
    for index, far in ipairs({ ahead(card) }) do
      local channel = 2 * (index - 1)
      cables[#cables + 1] =
        { card = card, channel = channel, far_card = far, far_channel = channel + 1 }
    end
  end
  return { shape = shape, cards = cards, cables = cables }
end

--- Two cables join each card to the next.
---@param cards integer
---@return Routing
function routing.ring(cards)
  return cabled(("a ring of %d"):format(cards), cards, function(card)
    return (card + 1) % cards, (card + 1) % cards
  end)
end

--- Rings of two: four cables join 0 and 1, 2 and 3, and so on. An odd card is looped back.
---@param cards integer
---@return Routing
function routing.pairs(cards)
  return cabled(("pairs among %d"):format(cards), cards, function(card)
    local partner = math.min(card ~ 1, cards - 1)
    return partner, partner
  end)
end

--- Cards are numbered row by row. Channel 0 leads along the row, and 2 down the column.
---@param p integer rows
---@param q integer columns
---@return Routing
function routing.torus(p, q)
  return cabled(("a %d x %d torus"):format(p, q), p * q, function(card)
    return card // q * q + (card + 1) % q, (card + q) % (p * q)
  end)
end

--- The channels that a replica sends on, side by side. Two of them lead the same way.
---@param replica integer from 0
---@param lanes integer
---@return integer[]
function routing.lanes(replica, lanes)
  return tables.map(tables.range(0, lanes - 1), function(lane)
    return replica + lane * routing.CHANNELS // lanes
  end)
end

return routing
