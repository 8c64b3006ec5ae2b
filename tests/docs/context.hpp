#pragma once

#include <atomic>
#include <chrono>
#include <cmath>
#include <iostream>

#include "lockstep/lockstep.hpp"

// What the fragments in the docs take as given. They are compiled, and never linked.
namespace ls = lockstep;
using namespace std::chrono_literals;

extern ls::Strategy strategy;
extern ls::Model model, first, second;
extern ls::Layer backbone;
extern ls::Optimizer optimizer;
extern ls::Function step;
extern ls::Symbol image, age, features;
extern ls::data::Dataset dataset, train, val, test;
extern ls::Array x, y, val_x, val_y, test_x, test_y;
extern int epoch, steps, classes;

ls::Model make_model(const std::string& activation, double rate);
