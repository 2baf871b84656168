-- Random search: every configuration that is left is equally likely.

---@param ledger Ledger
---@return Proposer
return function(ledger)
  return function()
    return ledger:draw()
  end
end
