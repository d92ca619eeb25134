// What the bench needs of a module. simulator.py writes these two functions for each one.
#pragma once
#include <map>
#include <string>

struct Port {
    void *value;  // little-endian
    unsigned bits;
    bool is_input;
};

// Makes the module, with random contents in every register and RAM.
std::map<std::string, Port> create_module();
void evaluate();
