/* One Jacobi sweep over an n x n grid. The border of `out` is left as it is. */
void stencil(long n, const double *in, double *out) {
  for (long i = 1; i < n - 1; i++)
    for (long j = 1; j < n - 1; j++)
      out[i * n + j] = 0.25 * (in[(i - 1) * n + j] + in[(i + 1) * n + j] + in[i * n + j - 1] +
                               in[i * n + j + 1]);
}
