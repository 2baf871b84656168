-- flopsmith inspect: explains a file, which a benchmark or a back end knows by its content.
local backends = require("search.backends.all")
local console = require("support.console")
local failure = require("support.failure")
local files = require("support.files")
local folders = require("search.benchmarks.folders")
local tables = require("support.tables")
local terminal = require("results.terminal")

--- An option of one inspector.
---@class InspectOption: OwnOption
---@field purpose string Says what it does, where it is refused.

---@class Explanation
---@field kind string What the file is, such as "a log".
---@field document {warnings: string[]} What --json prints.
---@field groups Block[][] What the terminal shows.
---@field options? string[] The names of those that apply to such a file.

--- The part "inspect" of a benchmark or a back end.
---@class Inspector
---@field kinds string[] The files that it reads, such as "an HPL.dat".
---@field options InspectOption[]
---@field explain fun(content: string, args: table): Explanation? Nil for a file of another kind.
---@field refuse fun(content: string, args: table): string For a file that no inspector knows.
--- It raises a failure where it knows what is wrong, and else says what the file is not.

---@type Inspector[]
local INSPECTORS = tables.join(
  folders.parts("inspect"),
  tables.distinct(tables.map(backends.all(), function(backend)
    return backends.part(backend, "inspect")
  end))
)

---@type InspectOption[]
local OPTIONS = tables.flat(tables.field(INSPECTORS, "options"))

local KINDS =
  table.concat(tables.flat(tables.field(INSPECTORS, "kinds")), ", "):gsub("(.*), ", "%1 or ")

local READER = { command = "inspect", most_mib = 32, for_folder = ("name %s in it"):format(KINDS) }

---@param content string
---@param args table
---@return Explanation?
local function explain(content, args)
  for _, inspector in ipairs(INSPECTORS) do
    local explanation = inspector.explain(content, args)
    if explanation then
      return explanation
    end
  end
  local denials = tables.map(INSPECTORS, function(inspector)
    return inspector.refuse(content, args)
  end)
  failure.usage("%s is neither %s", args.file, table.concat(denials, ", nor "))
end

---@type CliCommand
return {
  summary = ("Explain %s, with warnings."):format(KINDS),
  examples = [[
flopsmith inspect HPL.dat                     its values, memory, ranks and time here
flopsmith inspect HPL.dat --from tuned/node1  its time at the rate that a tune measured
flopsmith inspect hpccoutf.txt --json         the rows of a log, and which passed
flopsmith inspect acl_quartus_report.txt      the clock and resources of an FPGA design]],
  configure = function(command)
    command:argument("file", "Its kind is told from its content.")
    for _, option in ipairs(OPTIONS) do
      command:option("--" .. option.name, option.help):argname(option.value)
    end
  end,
  run = function(args)
    local explanation = assert(explain(files.read_input(args.file, READER), args))
    for _, option in ipairs(OPTIONS) do
      if args[option.name] and not tables.index(explanation.options or {}, option.name) then
        local format = "--%s %s, but %s is %s"
        failure.usage(format, option.name, option.purpose, args.file, explanation.kind)
      end
    end
    if args.json then
      console.json(explanation.document)
    else
      terminal.print(table.unpack(explanation.groups))
    end
    console.warn(explanation.document.warnings)
  end,
}
