"""What every kernel is built with: the compiler's settings, vectors, a heap and a timer."""
