-- flopsmith emit: write one variant's source, with nothing built.
local Folder = require("results.folder")
local all = require("search.benchmarks.all")
local context = require("search.cli.context")
local failure = require("support.failure")
local files = require("support.files")
local json = require("support.json")

--- A different file of the same name is kept.
---@param folder string
---@param emitted Emitted
---@return string path
local function save(folder, emitted)
  local path = folder .. "/" .. emitted.name
  local saved, cause = pcall(function()
    assert(files.make_directory(folder))
    if files.kind(path) and files.read(path) ~= emitted.text then
      local spare = Folder.spare_name(path)
      files.rename(path, spare)
      io.stderr:write(("flopsmith: the earlier %s is kept as %s\n"):format(path, spare))
    end
    files.write(path, emitted.text)
  end)
  return saved and path or failure.usage("--out: %s", tostring(cause))
end

---@type CliCommand
return {
  summary = "Write one variant's source (for hpl, an HPL.dat), with nothing built.",
  examples = [[
flopsmith emit gemm --set mr=12 --set nr=4 > gemm.c
flopsmith emit gemm --set isa=neon --out kernels     for another CPU
flopsmith emit hpl --memory 50% > HPL.dat]],
  configure = function(command)
    command:argument("benchmark", all.described .. "."):argname("BENCH")
    context.configure(command)
    command:option("--out", "Write into this folder, not to standard output."):argname("DIR")
  end,
  run = function(args)
    local benchmark = all.find(args.benchmark, args.backend)
    local emitted = benchmark.emit(context.read(args, { benchmark }))
    local path = args.out and save(args.out, emitted)
    if args.json then
      local document =
        { name = emitted.name, source = emitted.text, command = emitted.command, path = path }
      io.stdout:write(json.encode(document, { indent = true }), "\n")
      return
    end
    io.stdout:write(path and path .. "\n" or emitted.text)
    if emitted.command then
      io.stderr:write("flopsmith: build it with: ", emitted.command, "\n")
    end
  end,
}
