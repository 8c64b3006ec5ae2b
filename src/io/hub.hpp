#pragma once

#include <filesystem>
#include <string>

namespace lockstep::io {

/// The path of a file from the main branch of a Hugging Face repository, such as
/// ("timm/resnet18.a1_in1k", "model.safetensors"). It is downloaded only if the cache, which is
/// shared with Python's client, holds no copy that matches its checksum.
///
/// Honours HF_HUB_CACHE, HF_HOME, XDG_CACHE_HOME, HF_ENDPOINT, HF_HUB_OFFLINE,
/// HF_HUB_DOWNLOAD_TIMEOUT, CURL_CA_BUNDLE and SSL_CERT_FILE.
std::filesystem::path hub_file(const std::string& repository, const std::string& file);

}  // namespace lockstep::io
