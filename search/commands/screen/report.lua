-- screen.json as people read it: screen.md, and the summary in the terminal.
local figures = require("search.commands.screen.figures")
local markdown = require("results.markdown")
local tables = require("support.tables")
local template = require("generator.template")
local text = require("support.text")

local screen_report = {}

local MOST_LINES = 20 -- of one list in the terminal

local counted = text.counted

---@param document ScreenDocument|table
---@return string
local function verdict(document)
  local counts, words = document.counts, {}
  for _, name in ipairs({ "outlier", "fail", "untested" }) do
    local noun = { outlier = counted(counts.outlier, "outlier"), fail = counts.fail .. " failed" }
    words[#words + 1] = counts[name] > 0 and (noun[name] or counts[name] .. " untested") or nil
  end
  words[#words + 1] = document.links[1] and counted(#document.links, "bad link")
  local head = ("%s: %d of %s passed"):format(
    document.verdict:upper(),
    counts.pass,
    counted(#document.nodes, "node")
  )
  local soak = document.passes > 1 and (" in %d passes"):format(document.passes) or ""
  return table.concat(tables.join({ head .. soak }, words), ", ")
end

---@param share? number
---@return string
local function of_rpeak(share)
  return share and (", %.1f%% of Rpeak"):format(100 * share) or ""
end

--- A kind's figures, as { label, text }.
---@param kind table
---@param document ScreenDocument
---@return string[][]
local function kind_lines(kind, document)
  local expect = document.expect
  return tables.map(figures.all, function(figure)
    local found, config = kind.figures[figure.name], kind.configs[figure.name]
    if not found then
      return nil
    end
    local range = (" (median; %s to %s)"):format(
      text.figure(found.least),
      text.figure(found.greatest)
    )
    local worst = document.passes > 1 and found.worst
    local line = figures.amount(figure, found.median)
      .. (kind.nodes > 1 and range or "")
      .. of_rpeak((kind.efficiency or {})[figure.name])
      .. (config and (", %s = %d"):format(figure.name == "hpl" and "N" or "n", config.n) or "")
      .. (worst and "; worst pass " .. text.figure(worst) or "")
      .. (expect[figure.name] and "; expected " .. text.figure(expect[figure.name]) or "")
    return { figure.title, line }
  end)
end

--- After a soak, also the worst pass.
---@param node table
---@param figure ScreenFigure
---@return string
local function cell(node, figure)
  local tally = node.figures[figure.name]
  if not tally then
    return ""
  end
  local worst = text.figure(figure.better == "lower" and tally.greatest or tally.least)
  return text.figure(tally.mean)
    .. (tally.passes > 1 and " (worst " .. worst .. ")" or "")
    .. of_rpeak((node.efficiency or {})[figure.name])
end

--- The nodes that did not pass and the bad links, as { label, text }.
---@param document ScreenDocument
---@return string[][]
local function findings(document)
  local nodes = tables.map(document.nodes, function(node)
    local line = node.host .. ": " .. table.concat(node.causes, "; ")
    return node.causes[1] and { node.verdict:gsub("^%l", string.upper), text.printable(line) }
  end)
  local links = tables.map(document.links, function(link)
    local line = ("%s to %s %s"):format(link.hosts[1], link.hosts[2], link.cause)
    return { "Link", text.printable(line) }
  end)
  return tables.join(nodes, links)
end

---@param name string of the template
---@param document ScreenDocument
---@param more table
---@return string
local function render(name, document, more)
  local values = {
    screen = document,
    verdict = verdict(document),
    findings = findings(document),
    kind_lines = kind_lines,
    counted = counted,
    figures = figures.all,
    text = text,
  }
  return template.render(name, tables.merge(values, more))
end

---@param document ScreenDocument
---@return string
function screen_report.markdown(document)
  local more = { escape = markdown.escape, cell = cell, describe = tables.describe }
  return render("screen/screen.md.in", document, more)
end

---@param document ScreenDocument
---@param folder string
---@return string
function screen_report.terminal(document, folder)
  return render("screen/terminal.txt.in", document, { folder = folder, most = MOST_LINES })
end

return screen_report
