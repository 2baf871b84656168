-- The figures that a user holds the nodes to: --expect and --rpeak.
local failure = require("support.failure")
local figures = require("search.commands.screen.figures")
local tables = require("support.tables")
local text = require("support.text")

local targets = {}

local RATE = { g = 1, gf = 1, gflop = 1, m = 1e-3, mflop = 1e-3, t = 1e3, tf = 1e3, tflop = 1e3 }

--- What other units are worth in each of ours. Rates are listed without "s" or "/s".
local UNITS = {
  ["GFLOP/s"] = RATE,
  ["GB/s"] = {
    GB = 1,
    MB = 1e-3,
    TB = 1e3,
    Gb = 1 / 8,
    Mb = 1e-3 / 8,
    Gbit = 1 / 8,
    Mbit = 1e-3 / 8,
  },
  us = { us = 1, ["µs"] = 1, ns = 1e-3, ms = 1e3 },
}

--- Bits and bytes differ only in case, so only there does case count.
---@param word string such as "2500" or "2.5 TFLOP/s"
---@param unit string
---@return number? value in that unit
local function amount(word, unit)
  local digits, suffix = word:match("^%s*([%d.]+[eE][+-]?%d+)%s*(.-)%s*$")
  if not digits then
    digits, suffix = word:match("^%s*([%d.]+)%s*(.-)%s*$")
  end
  suffix = unit == "GB/s" and (suffix or "") or (suffix or ""):lower()
  local factors = UNITS[unit]
  local factor = suffix == "" and 1 or factors[suffix] or factors[(suffix:gsub("/?s$", ""))]
  local value = (tonumber(digits or "") or 0) * (factor or 0)
  return value > 0 and value < math.huge and value or nil
end

---@param words string[] each such as "hpl=2500" or "gemm=2.7T,triad=380"
---@return Values
function targets.expectations(words)
  local expect = {}
  for item in (words[1] and table.concat(words, ",") .. "," or ""):gmatch("([^,]*),") do
    local name, value = item:match("^%s*(%w+)%s*=(.*)$")
    if not name then
      failure.usage('--expect "%s" is not of the form NAME=VALUE, such as hpl=2500', item)
    end
    local figure = figures.named[name:lower()]
      or failure.usage(
        "--expect: %s",
        text.unknown("figure", name, tables.field(figures.all, "name"))
      )
    if expect[figure.name] then
      failure.usage("--expect names %s twice", figure.name)
    end
    expect[figure.name] = amount(value, figure.unit)
      or failure.usage('--expect %s: "%s" is not a number above 0, in %s', name, value, figure.unit)
  end
  return expect
end

---@param word string
---@return number GFLOP/s
function targets.rpeak(word)
  local format = '--rpeak "%s" is not a number above 0: one node\'s GFLOP/s, such as 2800 or 2.8T'
  return amount(word, "GFLOP/s") or failure.usage(format, word)
end

return targets
