#pragma once

namespace lockstep::cli {

/// The whole tool, for its own program and for the Python package's. Returns the exit status.
int run(int argc, char** argv);

}  // namespace lockstep::cli
