-- The variables that choose how messages travel. Each MPI ignores those of the others.
local tables = require("support.tables")

local paths = {}

--- The single-copy mechanisms of shared memory, in Open MPI's order of preference.
paths.MECHANISMS = { "xpmem", "cma", "knem" }

local NETWORKS = {
  ucx = { OMPI_MCA_pml = "ucx" },
  ofi = { OMPI_MCA_pml = "cm", OMPI_MCA_mtl = "ofi" },
  tcp = {
    OMPI_MCA_pml = "ob1",
    OMPI_MCA_btl = "self,vader,tcp",
    UCX_TLS = "self,tcp,sm",
    FI_PROVIDER = "tcp",
  },
}

---@param name string a mechanism, or "none" for two copies
---@param network? string
---@return table<string, string>
local function for_transport(name, network)
  local others = tables.filter(paths.MECHANISMS, function(other)
    return other ~= name
  end)
  local unwanted = "^" .. table.concat(others, ",")
  local with_tcp = "self,tcp,posix,sysv" .. (name == "none" and "" or "," .. name)
  return {
    OMPI_MCA_btl_vader_single_copy_mechanism = name,
    OMPI_MCA_smsc = name == "none" and unwanted or name,
    MPIR_CVAR_CH4_XPMEM_ENABLE = name == "xpmem" and "1" or "0",
    MPIR_CVAR_CH4_CMA_ENABLE = name == "cma" and "1" or "0",
    UCX_TLS = network == "tcp" and with_tcp or unwanted,
  }
end

--- Nothing, or "default", leaves the choice to MPI.
---@param transport? string within a node
---@param network? string between nodes
---@return table<string, string>
function paths.environment(transport, network)
  local is_chosen = transport and transport ~= "default"
  return tables.merge(
    NETWORKS[network] or {},
    is_chosen and for_transport(transport --[[@as string]], network) or {}
  )
end

return paths
