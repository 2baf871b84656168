-- Puts the stand-in for aoc and v++ on PATH.
local cli = require("tests.support.cli")
local files = require("support.files")
local opencl = require("tests.support.opencl")
local tables = require("support.tables")
local text = require("support.text")

local synthesis = {}

local back_end

--- A toolchain of its own: `env` for commands, and `calls(pattern)`, the lines of its builds.
function synthesis.toolchain()
  if not back_end then
    back_end = cli.scratch() .. "/opencl_binary"
    cli.succeed({ "cc", "tests/support/opencl_binary.c", "-lOpenCL", "-o", back_end })
  end
  local home, script = cli.scratch(), files.absolute("tests/support/stand_in_compiler.lua")
  cli.succeed({ "ln", "-s", back_end, home })
  for _, name in ipairs({ "aoc", "v++" }) do
    local line = table.concat(tables.map({ "lua5.4", script, home, name }, text.shell_quote), " ")
    files.write(home .. "/" .. name, "#!/bin/sh\nexec " .. line .. ' "$@"\n', "777")
  end
  local toolchain = { home = home }
  toolchain.env = tables.merge(opencl.env, { PATH = home .. ":" .. os.getenv("PATH") })
  function toolchain.calls(pattern)
    return tables.filter(cli.lines(files.read(home .. "/calls.txt") or ""), function(line)
      return line:find(pattern)
    end)
  end
  return toolchain
end

return synthesis
