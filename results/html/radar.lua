-- Shares of the best, each on a spoke. A series has a colour and, for print, a shape.
local markup = require("results.html.markup")
local tables = require("support.tables")
local wording = require("results.wording")

---@class RadarSeries
---@field name string
---@field points ({share: number, is_predicted: boolean?}|false)[] one for each spoke

---@class Radar
---@field spokes string[]
---@field series RadarSeries[] at most as many as there are shapes

local WIDTH, HEIGHT, RADIUS = 460, 320, 125

local SHAPES = {
  "m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0",
  "m-4-4h8v8h-8z",
  "m0-5.5l5 9h-10z",
  "m0-5.5l5.5 5.5l-5.5 5.5l-5.5-5.5z",
  "m0 5.5l5-9h-10z",
  "m-2-5h4v3h3v4h-3v3h-4v-3h-3v-4h3z",
}

---@param series integer
---@param place number[]
---@param is_predicted? boolean
---@return string
local function marker(series, place, is_predicted)
  local format = '<path d="M%.1f %.1f%s" class="marker%s"/>'
  return format:format(place[1], place[2], SHAPES[series], is_predicted and " predicted" or "")
end

--- A missing figure leaves a gap: it is not zero.
---@param series RadarSeries
---@param number integer
---@param at fun(spoke: integer, share: number): number[]
---@return string
local function outline(series, number, at)
  local drawn = markup.each(series.points, function(point, spoke)
    local following = spoke % #series.points + 1
    local other = series.points[following]
    if not point then
      return nil
    end
    local place = at(spoke, point.share)
    local basis = other and (point.is_predicted or other.is_predicted) and " predicted" or ""
    local edge = other and markup.line({ place, at(following, other.share) }, "edge" .. basis)
    return (edge or "") .. marker(number, place, point.is_predicted)
  end)
  return ('<g class="series%d">%s</g>\n'):format(number, drawn)
end

---@param data Radar
---@param title string
---@return string
return function(data, title)
  local function at(spoke, share)
    local angle = 2 * math.pi * (spoke - 1) / #data.spokes
    local reach = RADIUS * share
    return { WIDTH / 2 + reach * math.sin(angle), HEIGHT / 2 - reach * math.cos(angle) }
  end
  local rings = markup.each({ 0.25, 0.5, 0.75, 1 }, function(share)
    local corners = tables.map(tables.range(1, #data.spokes + 1), function(spoke)
      return at(spoke, share)
    end)
    return markup.line(corners, "grid")
      .. markup.label(WIDTH / 2 + 7, corners[1][2] + 12, "start faint", wording.percent(share))
  end)
  local spokes = markup.each(data.spokes, function(name, spoke)
    local x, y = table.unpack(at(spoke, 1.1))
    local side = math.abs(x - WIDTH / 2) < 10 and "middle" or x > WIDTH / 2 and "start" or "end"
    return markup.line({ at(spoke, 0), at(spoke, 1) }, "grid")
      .. markup.label(x, y + 4, side .. " name", name)
  end)
  local outlines = markup.each(data.series, function(series, number)
    return outline(series, number, at)
  end)
  local key = markup.each(data.series, function(series, number)
    local format = '<li><svg viewBox="0 0 14 14" class="series%d">%s</svg>%s</li>'
    return format:format(number, marker(number, { 7, 7 }), markup.escape(series.name))
  end)
  local picture = markup.svg(WIDTH, HEIGHT, title, rings .. spokes .. outlines)
  return ('<div class="radar">%s<ul>%s</ul></div>'):format(picture, key)
end
