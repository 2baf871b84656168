-- What a screen measures.
local text = require("support.text")

local figures = {}

---@class ScreenFigure
---@field name string
---@field title string
---@field unit string
---@field better? "lower"
---@field tolerance number the share of the norm by which any healthy node may fall short

---@type ScreenFigure[]
figures.all = {
  { name = "hpl", title = "HPL", unit = "GFLOP/s", tolerance = 0.1 },
  { name = "gemm", title = "GEMM", unit = "GFLOP/s", tolerance = 0.1 },
  { name = "triad", title = "Triad", unit = "GB/s", tolerance = 0.1 },
  { name = "bandwidth", title = "Bandwidth", unit = "GB/s", tolerance = 0.2 },
  { name = "latency", title = "Latency", unit = "us", better = "lower", tolerance = 0.5 },
}

---@type table<string, ScreenFigure>
figures.named = {}
for _, figure in ipairs(figures.all) do
  figures.named[figure.name] = figure
end

---@param figure ScreenFigure
---@param value number
---@return string
function figures.amount(figure, value)
  return text.figure(value) .. " " .. figure.unit
end

return figures
