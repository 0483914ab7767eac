"""The launches that the compiler could not prove free of races; see `hetero.compiler.races`."""
