local cli = require("tests.support.cli")
local files = require("support.files")
local hasty = require("tests.support.hasty")
local nodes = require("tests.support.nodes")
local opencl = require("tests.support.opencl")
local reproducing = require("tests.support.reproducing")
local tables = require("support.tables")
local tuning = require("tests.support.tuning")

local PAGES = cli.lines(cli.succeed({ "find", "README.md", "docs", "-name", "*.md" }))
table.sort(PAGES)

local MEASURING = { "tune", "run", "screen", "reproduce" }
local ACCEPTED = 77

--- Hours of measuring cannot be waited for, so this copy ends once it has checked the whole
--- request and would start to build.
local function impatient_program()
  local start = "function Cache.new(folder, jobs, tick)"
  local stop = ("%s os.exit(%d)"):format(start, ACCEPTED)
  return tuning.program_changing("generator/cache.lua", start, stop)
end

local SMALL_TUNE = "--evaluations 1 --memory 2M --set type=double --set mode=node --set gemm.n=100"

--- A measuring command that matches a pattern is also run to its end, with these options added.
local SHORTENED = {
  { "^tune %-%-budget 30m %-%-confirm$", SMALL_TUNE .. " --out tuned/node1" },
  { "^tune hpl %-%-hpl %./xhpl$", "--evaluations 1 --memory 2M" },
  { "^tune %S+%.lua", "--evaluations 1" },
  { "^reproduce base", "--tolerance 99%" },
  { "^reproduce .*%-%-tolerance", "fma" },
  { "^reproduce", "" },
  { "^run %S+%.lua", "" },
  { "^run hpl", "--set n=256" },
  { "^run gemm %-%-backend", "--set n=128" },
  { "^run ptrans", "--set n=256" },
  { "^run beff", "--set n=1024" },
  { "^run [rfs]", "--set n=65536" },
}

--- The files that the manual's commands name. tuned/node1 is there already.
local FURNISH = [[
  cp -R tuned/node1 tuned/node2 && cp tuned/node1/HPL.dat tuned/node1/xhpl .
  mkdir accept && cp "$1" hosts && cp "$1" accept/screen-hosts.txt && cp -R "$2" .
  lstopo-no-graphics -i 'pack:2 [numa(memory=64GB)] l3:2 core:4 pu:2' node.xml
  "$0" emit gemm --board 520n --out gemm && echo >gemm/gemm.aocx]]

--- Returns a function that tries a command of the manual, each only once.
local function workplace()
  local work, cluster, tried = cli.scratch(), nodes.start(), {}
  local options = { cwd = work, env = tables.merge(cluster.env, opencl.env) }
  local impatient, brief = impatient_program(), hasty()

  local function run(program, line, status)
    local outcome = cli.exec({ "sh", "-c", '"$0" ' .. line, program }, options)
    assert.equal(status, outcome.code, line .. "\n" .. outcome.stdout .. outcome.stderr)
  end

  local function try(line)
    if tried[line] then
      return
    end
    tried[line] = true
    if not tables.index(MEASURING, line:match("%a+")) then
      return run(cli.program, line, 0)
    end
    run(impatient, line, ACCEPTED)
    local shortened = tables.find(SHORTENED, function(entry)
      return line:find(entry[1])
    end)
    -- These figures hold on a busy machine too.
    line = line:gsub("^reproduce tuned/node1", "reproduce tuned/modest")
    return shortened and run(brief, line .. " " .. shortened[2], 0)
  end

  try("tune --budget 30m --confirm")
  files.rename(reproducing.modest(work .. "/tuned/node1"), work .. "/tuned/modest")
  local examples = files.absolute("examples")
  cli.succeed({ "sh", "-ec", FURNISH, cli.program, cluster.hostfile, examples }, options)
  for name, text in files.read("docs/kernels.md"):gmatch("`(flip[%w.]+)`:\n\n```%a+\n(.-)```") do
    files.write(work .. "/" .. name, text)
  end
  return try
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
    local lack, try = opencl.missing("hpcc"), nil
    lazy_setup(function()
      try = not lack and workplace()
    end)

    for _, page in ipairs(PAGES) do
      it(page, function()
        if lack then
          return pending(lack)
        end
        for line in files.read(page):gmatch("\n    flopsmith ([^\n#]*[^%s#])") do
          try(line)
        end
      end)
    end
  end)
end)
