-- The parts of `make bench` take hours, so a module that has moved would go unnoticed for long.
local files = require("support.files")

describe("make bench", function()
  for _, name in ipairs(files.lua_names("tests/bench")) do
    it("finds each module that " .. name .. " requires, and each function that it calls", function()
      local source = assert(files.read(("tests/bench/%s.lua"):format(name)))
      assert(load(source))
      for path in source:gmatch('require%("([%w_.]+)"%)') do
        assert(package.preload[path] or package.searchpath(path, package.path), path)
      end
      for alias, path in source:gmatch('local ([%w_]+) = require%("([%w_.]+)"%)\n') do
        -- To load one of the parts' own helpers may start a tune.
        local module = not path:find("^tests%.bench%.") and require(path)
        for field in source:gmatch('[^%w_./"]' .. alias .. "%.([%a_][%w_]*)") do
          assert(not module or module[field] ~= nil, ("%s has no %s"):format(path, field))
        end
      end
    end)
  end
end)
