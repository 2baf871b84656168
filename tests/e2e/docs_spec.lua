local cli = require("tests.support.cli")
local files = require("support.files")
local hasty = require("tests.support.hasty")
local nodes = require("tests.support.nodes")
local opencl = require("tests.support.opencl")
local tables = require("support.tables")
local tuning = require("tests.support.tuning")

local PAGES = { "README.md" }
for path in cli.exec({ "find", "docs", "-name", "*.md" }).stdout:gmatch("[^\n]+") do
  table.insert(PAGES, path)
end
table.sort(PAGES)

local MEASURING = { "tune", "run", "screen", "reproduce" }
local ACCEPTED = 77

--- Hours of measuring cannot be waited for, so this copy ends once it has checked the whole
--- request and would start to build. The other specs go on from there.
local function impatient_program()
  local stop = ("os.exit(%d)"):format(ACCEPTED)
  return tuning.program_changing(
    "generator/cache.lua",
    "function Cache.new(folder, jobs, tick)",
    "function Cache.new(folder, jobs, tick) " .. stop
  )
end

--- The files that the manual's commands name, and a real tune.
local function workplace(hostfile)
  local work = cli.scratch()
  for name, text in files.read("docs/kernels.md"):gmatch("`(flip[%w.]+)`:\n\n```%a+\n(.-)```") do
    files.write(work .. "/" .. name, text)
  end
  local script = [[
    "$0" tune gemm hpl --set gemm.n=100 --set type=double --set mode=node --memory 2M \
      --evaluations 1 --out tuned/node1
    cp -R tuned/node1 tuned/node2 && cp tuned/node1/HPL.dat tuned/node1/xhpl .
    mkdir accept && cp "$1" hosts && cp "$1" accept/screen-hosts.txt && cp -R "$2" .
    lstopo-no-graphics -i 'pack:2 [numa(memory=64GB)] l3:2 core:4 pu:2' node.xml
    "$0" emit gemm --backend intel-fpga --out gemm && echo >gemm/gemm.aocx]]
  local argv = { "sh", "-ec", script, hasty(), hostfile, files.absolute("examples") }
  local outcome = cli.exec(argv, { cwd = work })
  assert(outcome.code == 0, outcome.stderr)
  return work
end

describe("the manual", function()
  it("links only to pages and headings that exist", function()
    for _, page in ipairs(PAGES) do
      for path, anchor in files.read(page):gmatch("%]%(([^)#:]*)#?([^):]*)%)") do
        local target = path == "" and page or files.dirname(page) .. "/" .. path
        local anchors = { "" }
        for heading in assert(files.read(target)):gmatch("\n#+ ([^\n]*)") do
          table.insert(anchors, (heading:lower():gsub("[^%w -]", ""):gsub(" ", "-")))
        end
        assert(tables.index(anchors, anchor), ("%s: %s#%s"):format(page, path, anchor))
      end
    end
  end)

  describe("has commands that work, in", function()
    local lack = opencl.missing("hpcc")
    local cluster, work, impatient
    lazy_setup(function()
      cluster = nodes.start()
      work, impatient = not lack and workplace(cluster.hostfile), impatient_program()
    end)

    for _, page in ipairs(PAGES) do
      it(page, function()
        if lack then
          return pending(lack)
        end
        for line, command in files.read(page):gmatch("\n    (flopsmith (%a+)[^\n]*)") do
          local measures = tables.index(MEASURING, command)
          local argv =
            { "sh", "-c", '"$0" ' .. line:sub(11), measures and impatient or cli.program }
          local outcome = cli.exec(argv, { cwd = work, env = cluster.env })
          assert.equal(measures and ACCEPTED or 0, outcome.code, line .. "\n" .. outcome.stderr)
        end
      end)
    end
  end)
end)
