-- Bars from zero, with their labels beside them. They are HTML, so that long labels wrap.
local markup = require("results.html.markup")

local bars = {}

---@class Bar
---@field label string
---@field value number
---@field text string the value, as it is shown
---@field is_chosen? boolean
---@field is_predicted? boolean
---@field is_bad? boolean

---@class Bars
---@field bars Bar[]
---@field most? number the value of a full bar; the greatest, unless given
---@field title? string of a panel

---@param data Bars
---@return string
function bars.one(data)
  local most = data.most or 0
  for _, bar in ipairs(data.bars) do
    most = math.max(most, bar.value)
  end
  local format = '<span>%s</span><div><i class="%s" style="width:%s"></i></div><span>%s</span>\n'
  return '<div class="bars">'
    .. markup.each(data.bars, function(bar)
      local label = markup.escape(bar.label)
      return format:format(
        bar.is_chosen and "<strong>" .. label .. "</strong>" or label,
        (bar.is_bad and "bad" or bar.is_chosen and "chosen" or "plain")
          .. (bar.is_predicted and " predicted" or ""),
        markup.percent(bar.value / most),
        markup.escape(bar.text)
      )
    end)
    .. "</div>"
end

---@param panels Bars[]
---@return string
function bars.panels(panels)
  return '<div class="panels">'
    .. markup.each(panels, function(panel)
      return ("<div><h5>%s</h5>%s</div>"):format(markup.escape(panel.title), bars.one(panel))
    end)
    .. "</div>"
end

return bars
