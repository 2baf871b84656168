-- The discrete Fourier transform in one dimension.

---@type About
return { title = "FFT", order = 50 }
