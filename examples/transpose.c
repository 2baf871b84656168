/* b becomes the transpose of a; both are n x n. */
void transpose(int n, const float *a, float *b) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      b[j * n + i] = a[i * n + j];
}
