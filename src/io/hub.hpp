#pragma once

#include <filesystem>
#include <string>

namespace lockstep::io {

/// The path of a file from a Hugging Face repository, such as ("timm/resnet18.a1_in1k",
/// "model.safetensors"). The name may end in `@` and a branch, tag or commit. The file is
/// downloaded only if the cache, which is shared with Python's client, holds no copy that matches
/// its checksum, and then from the commit of the files that are there. docs/data.md lists the
/// settings.
std::filesystem::path hub_file(const std::string& name, const std::string& file);

}  // namespace lockstep::io
