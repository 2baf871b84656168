-- HPL.dat as a table, and the tests that it stands for. The reading is in runtime/hpl_dat/.
local failure = require("support.failure")
local reader = require("host.hpl_dat")

local hpl_dat = {}

--- Values are after HPL's own fallbacks.
---@class HplDat
---@field title string
---@field output_file string
---@field device integer 6 is standard output, 7 standard error, anything else output_file
---@field n integer[]
---@field nb integer[]
---@field pmap integer
---@field grids integer[][] pairs of P and Q
---@field threshold number
---@field pfact integer[]
---@field nbmin integer[]
---@field ndiv integer[]
---@field rfact integer[]
---@field bcast integer[]
---@field bcast_written integer[] before the fallback, for vendors' binaries
---@field depth integer[]
---@field swap integer
---@field swap_threshold integer
---@field l1 integer
---@field u integer
---@field equil integer
---@field align integer
---@field warnings string[] each starts "line 11: "

---@class HplTest
---@field n integer
---@field nb integer
---@field p integer
---@field q integer
---@field pmap integer
---@field pfact integer
---@field nbmin integer
---@field ndiv integer
---@field rfact integer
---@field bcast integer
---@field depth integer
---@field swap integer
---@field swap_threshold integer
---@field l1 integer
---@field u integer
---@field equil integer
---@field align integer

-- HPL's loops inside the one over grids, innermost first.
local LOOPS = { "ndiv", "nbmin", "pfact", "rfact", "bcast", "depth", "nb", "n" }
local PER_FILE = { "pmap", "swap", "swap_threshold", "l1", "u", "equil", "align" }

--- A text that is refused gives nil, and a cause that starts "line 11: ".
hpl_dat.parse = reader.parse

--- Raises a usage failure that names the path and the line.
---@param path string
---@return HplDat
function hpl_dat.read(path)
  local dat, cause = reader.read(path)
  return dat or failure.usage("%s", cause) --[[@as HplDat]]
end

--- Up to 20^9, so look here before listing the tests of a user's file.
---@param dat HplDat
---@return integer
function hpl_dat.count(dat)
  local count = #dat.grids
  for _, name in ipairs(LOOPS) do
    count = count * #dat[name]
  end
  return count
end

--- The test that HPL runs in this position, counted from 1.
---@param dat HplDat
---@param position integer
---@return HplTest
function hpl_dat.test(dat, position)
  local test, rest = {}, position - 1
  for _, name in ipairs(LOOPS) do
    local values = dat[name]
    test[name], rest = values[rest % #values + 1], rest // #values
  end
  test.p, test.q = table.unpack(dat.grids[rest + 1])
  for _, name in ipairs(PER_FILE) do
    test[name] = dat[name]
  end
  return test
end

return hpl_dat
