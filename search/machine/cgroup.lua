-- Finds the folders of this process's control groups, version 1 or 2.
local files = require("support.files")

local cgroup = {}

---@param list string separated by commas
---@param name string
---@return boolean
local function lists(list, name)
  return ("," .. list .. ","):find("," .. name .. ",", 1, true) ~= nil
end

--- mountinfo writes a space as \040.
---@param field string
---@return string path without a final slash, so that the root is ""
local function mount_path(field)
  local path = field:gsub("\\([0-3][0-7][0-7])", function(octal)
    return string.char(tonumber(octal, 8))
  end)
  return (path:gsub("/$", ""))
end

--- A controller that version 1 holds is not available to version 2.
---@param root string
---@param controller string
---@return string? path of our group within its hierarchy
---@return string? filesystem
local function membership(root, controller)
  local unified
  for line in (files.read(root .. "/proc/self/cgroup") or ""):gmatch("[^\n]+") do
    local controllers, path = line:match("^%d+:([^:]*):(.-)/?$")
    if controllers and lists(controllers, controller) then
      return path, "cgroup"
    end
    unified = controllers == "" and path or unified
  end
  return unified, "cgroup2"
end

---@param root string
---@param filesystem string?
---@param controller string
---@return {point: string, top: string}[] mounts `top` is the group that appears at `point`
local function mounts(root, filesystem, controller)
  local found = {}
  for line in (files.read(root .. "/proc/self/mountinfo") or ""):gmatch("[^\n]+") do
    local top, point, kind, options = line:match("^%S+ %S+ %S+ (%S+) (%S+) .- %- (%S+) %S* (%S+)")
    if kind and kind == filesystem and (kind == "cgroup2" or lists(options, controller)) then
      table.insert(found, { point = root .. mount_path(point), top = mount_path(top) })
    end
  end
  return found
end

--- The folders of our group and of its visible ancestors, outermost first.
---@param root string prefix of every path; "" on a running system
---@param controller "cpu"|"memory"
---@return string[]
function cgroup.folders(root, controller)
  local path, filesystem = membership(root, controller)
  if not path then
    return {}
  end
  local candidates = mounts(root, filesystem, controller)
  for _, mount in ipairs(candidates) do
    local below = path:sub(#mount.top + 1)
    if (path .. "/"):sub(1, #mount.top + 1) == mount.top .. "/" and not below:find("^/%.%.") then
      local folders = { mount.point }
      for name in below:gmatch("[^/]+") do
        table.insert(folders, folders[#folders] .. "/" .. name)
      end
      return folders
    end
  end
  -- Some containers mount their own group under a name that our path does not show.
  return { candidates[1] and candidates[1].point }
end

return cgroup
