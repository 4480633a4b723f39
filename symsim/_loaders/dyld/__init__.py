"""macOS's loader. Each rule names the function of dyld-1378 that it was learnt from."""
