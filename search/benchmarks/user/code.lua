-- A text without what cannot change its meaning, so that variants which differ only in that compare
-- equal. In doubt, it stays.
local tables = require("support.tables")

local code = {}

local C_LIKE = " c h cl cc cpp cxx hpp cu hip "
local SHELL_LIKE = " sh bash py pl toml yaml yml "

--- C and its kin, without comments and empty lines.
---@param text string
---@return string
function code.of_c(text)
  if text:find('R"') then
    return text -- C++'s raw strings may hold anything
  end
  text = text:gsub("\\\n", "")
  local pieces, position, quote = {}, 1, nil
  while position <= #text do
    local start = text:find(quote and "[\\\n" .. quote .. "]" or "[/\"']", position) or #text + 1
    local one, two = text:sub(start, start), text:sub(start, start + 1)
    local stop = start + (one == "\\" and 2 or 1)
    if two == "//" or two == "/*" then
      local ending = two == "//" and text:find("\n", start, true) or text:match("%*/()", start + 2)
      pieces[#pieces + 1], stop = text:sub(position, start - 1) .. " ", ending or #text + 1
    else
      pieces[#pieces + 1] = text:sub(position, stop - 1)
      quote = one == "\\" and quote or not quote and one:match("[\"']") or nil
    end
    position = stop
  end
  return (table.concat(pieces):gsub("\n%s*", "\n"))
end

--- By the language that its name tells. A comment's # has a space after it; #! and #SBATCH count.
---@param file Emitted
---@return string
function code.of_file(file)
  local extension = " " .. (file.name:match("%.(%w+)$") or "?") .. " "
  if C_LIKE:find(extension, 1, true) then
    return code.of_c(file.text)
  end
  local may_quote_lines = file.text:find("<<") or file.text:find('"""') or file.text:find("'''")
  local is_plain = SHELL_LIKE:find(extension, 1, true) and not may_quote_lines
  return is_plain and ("\n" .. file.text):gsub("\n[ \t]*# [^\n]*", "") or file.text
end

--- An OpenCL program and its options, also without the macros that nothing names. Only the driver
--- could preprocess it, as only it knows its own macros.
---@param text string
---@param options string[]
---@param headers string the texts of all that it may include
---@return string
function code.of_opencl(text, options, headers)
  local own = "\n"
    .. code.of_c(text)
    .. "\n"
    .. table.concat(options, "\n"):gsub("%-D\n?", "#define ")
  local everything, counts = own .. "\n" .. headers, {}
  for name in everything:gmatch("[%w_]+") do
    counts[name] = (counts[name] or 0) + 1
  end
  local may_make_names = everything:find("##", 1, true)
  local lines = {}
  for line in own:gmatch("[^\n]+") do
    local name = line:match("^#%s*define%s+(%a[%w_]*)")
    local is_unused = name and counts[name] == 1 and not (may_make_names or name:find("^cl_"))
    lines[#lines + 1] = not is_unused and line or nil
  end
  return table.concat(tables.join(lines, { headers }), "\n")
end

return code
