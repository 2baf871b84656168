-- Every configuration in turn, the defaults first.

---@param ledger Ledger
---@return Proposer
return function(ledger)
  return function()
    return ledger:next_in_order()
  end
end
