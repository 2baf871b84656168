local boards = require("search.backends.fpga.boards")
local cli = require("tests.support.cli")
local files = require("support.files")
local host = require("host")
local links = require("search.backends.fpga.links")
local planner = require("search.backends.fpga.planner")
local refusal = require("tests.support.refusal")
local tables = require("support.tables")

local NAMES = { "beff", "hpl", "ptrans" }

local function best(name, board_name, nodes, pins)
  local board = boards.load(board_name)
  local target = { board = board, dialect = board.vendor, nodes = nodes }
  return planner.first(require("search.benchmarks." .. name .. ".fpga"), target, pins)
end

--- The far end of every channel, both as CARD:CHANNEL.
local function far_ends(cabling)
  local far = {}
  for _, cable in ipairs(cabling.cables) do
    local one, other =
      cable.card .. ":" .. cable.channel, cable.far_card .. ":" .. cable.far_channel
    assert(not far[one] and not far[other], "a channel has two cables in " .. cabling.shape)
    far[one], far[other] = other, one
  end
  return far
end

describe("the routing of external channels", function()
  it("gives every channel of every card one cable", function()
    for cards = 1, 7 do
      for _, cabling in ipairs({
        links.ring(cards),
        links.pairs(cards),
        links.torus(cards, 3),
      }) do
        assert.equal(4 * cabling.cards, #tables.keys(far_ends(cabling)))
      end
    end
  end)

  it("wraps a torus round in both directions", function()
    local far = far_ends(links.torus(3, 4))
    assert.same(
      { "8:1", "10:0", "3:3", "7:2" },
      { far["11:0"], far["11:1"], far["11:2"], far["11:3"] }
    )
  end)

  it("is laid for Intel's emulator, so that a card reads what the far end wrote", function()
    local folder, cabling = cli.scratch(), links.torus(2, 3)
    for name, text in pairs(links.files({ link = "channels" }, cabling)) do
      files.write(folder .. "/" .. name, text)
    end
    for _ = 1, 2 do
      assert.equal(0, host.run({ { argv = { "sh", folder .. "/emulator-links.sh" } } })[1].code)
    end
    for near, far in pairs(far_ends(cabling)) do
      files.append(folder .. near:gsub("(%d):", "/card-%1/kernel_output_ch"), near)
      assert.equal(near, files.read(folder .. far:gsub("(%d):", "/card-%1/kernel_input_ch")))
    end
  end)
end)

describe("the choice of a link", function()
  it("refuses channels with the cause, for Xilinx and on a board without them", function()
    for _, name in ipairs(NAMES) do
      for board, cause in pairs({ u280 = "channels are Intel's", d5005 = "needs a board with" }) do
        assert.matches(cause, refusal(best, name, board, 2, { link = { "channels" } }))
      end
    end
  end)

  it("prefers channels on four cards, which are about four times as fast as one", function()
    for _, name in ipairs(NAMES) do
      local one, four = best(name, "520n", 1, {}), best(name, "520n", 4, {})
      assert.equal("channels", four.config.link)
      assert.is_true(four.value > 3 * one.value and four.value < 4.1 * one.value, name)
    end
  end)

  it("predicts no PTRANS beyond four channels of 5 GB/s", function()
    local predicted = best("ptrans", "520n", 1, { fmax = { "900" } })
    assert.near(20 / 4, predicted.value, 0.01)
  end)
end)
