#pragma once

#include <CLI/CLI.hpp>

// Each of these adds a command: its flags, and what it calls and prints once they are parsed.
namespace lockstep::cli {

void add_train(CLI::App& parent);
void add_scan(CLI::App& parent);
void add_check(CLI::App& parent);

void add_evaluate(CLI::App& parent);
void add_predict(CLI::App& parent);
void add_embed(CLI::App& parent);
void add_explain(CLI::App& parent);
void add_retrieve(CLI::App& parent);
void add_export(CLI::App& parent);

/// `data inspect`, `data verify` and `data pack`.
void add_data_commands(CLI::App& parent);

void add_bench(CLI::App& parent);
void add_devices(CLI::App& parent);

}  // namespace lockstep::cli
