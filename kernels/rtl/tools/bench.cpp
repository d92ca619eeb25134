// Drives any module by the commands on standard input, one a line. Values are hex, and counts decimal.
//
// A stream S is the port S_data, with any of S_valid, S_ready and S_last. An input stream shows noise
// while it has nothing to send.
//
//   reset             resets the module, and empties the queues
//   set PORT VALUE    holds an input at a value
//   feed S VALUE...   queues values, with S_last on the last. All queues are served whenever time passes
//   flush             runs until the queues are empty
//   take S COUNT      runs until COUNT values came, or for 0 until S_last. Prints the cycles, then the values
//   tick COUNT        runs for that many cycles
//   get PORT          prints 0, then the value
//   stall PERCENT     from now on, holds back each S_valid and S_ready in that share of the cycles
#include "bench.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <deque>
#include <iostream>
#include <random>
#include <sstream>
#include <stdexcept>
#include <vector>

namespace {

using Value = unsigned __int128;

// Cycles with no transfer after which the module counts as stuck: a thousand attempts at a signature.
constexpr uint64_t PATIENCE = 4'000'000;

struct Stream {
    const Port *data, *valid, *ready, *last;
    std::deque<std::pair<Value, bool>> queue;
};

std::map<std::string, Port> ports;
std::map<std::string, Stream> streams;
std::vector<Stream *> inputs;
const Port *clock_port;
std::mt19937_64 dice;
size_t stall_percent;
uint64_t idle_cycles;

template <typename Item> Item &named(std::map<std::string, Item> &items, const std::string &name) {
    auto found = items.find(name);
    if (found == items.end())
        throw std::runtime_error("the module has no `" + name + "`");
    return found->second;
}

const Port *optional_port(const std::string &name) { return ports.count(name) ? &ports.at(name) : nullptr; }

void write(const Port *port, Value value) {
    if (!port)
        return;
    value &= ~Value(0) >> (128 - port->bits);
    std::memcpy(port->value, &value, (port->bits + 7) / 8);
}

uint64_t read(const Port *port) {
    uint64_t value = 0;
    std::memcpy(&value, port->value, std::min(8u, (port->bits + 7) / 8));
    return value;
}

bool is_high(const Port *port) { return !port || read(port); }

bool stalls() { return stall_percent && dice() % 100 < stall_percent; }

Value parse(const std::string &text) {
    if (text.empty() || text.size() > 32 || text.find_first_not_of("0123456789abcdef") != std::string::npos)
        throw std::runtime_error("`" + text + "` is not a value");
    Value value = 0;
    for (char digit : text)
        value = value << 4 | (digit <= '9' ? digit - '0' : digit - 'a' + 10);
    return value;
}

size_t parse_count(const std::string &text) {
    if (text.empty() || text.size() > 9 || text.find_first_not_of("0123456789") != std::string::npos)
        throw std::runtime_error("`" + text + "` is not a count");
    return std::stoul(text);
}

// The first half of a cycle, after which the outputs can be read.
void offer() {
    for (Stream *stream : inputs) {
        bool sends = !stream->queue.empty() && !(stream->valid && stalls());
        write(stream->valid, sends);
        write(stream->data, sends ? stream->queue.front().first : dice());
        write(stream->last, sends ? stream->queue.front().second : dice());
    }
    write(clock_port, 0);
    evaluate();
}

void clock_edge() {
    for (Stream *stream : inputs)
        if (!stream->queue.empty() && is_high(stream->valid) && is_high(stream->ready)) {
            stream->queue.pop_front();
            idle_cycles = 0;
        }
    write(clock_port, 1);
    evaluate();
    if (++idle_cycles > PATIENCE)
        throw std::runtime_error("the module did nothing for " + std::to_string(PATIENCE) + " cycles");
}

void cycle() {
    offer();
    clock_edge();
}

void reset() {
    for (Stream *stream : inputs)
        stream->queue.clear();
    write(optional_port("reset"), 1);
    cycle();
    write(optional_port("reset"), 0);
}

void flush() {
    for (Stream *stream : inputs)
        while (!stream->queue.empty())
            cycle();
}

void take(const Stream &stream, size_t count) {
    if (stream.data->is_input || (!count && !stream.last))
        throw std::runtime_error("take needs an output stream, and a count unless that has an end");
    std::vector<uint64_t> values;
    uint64_t cycles = 0;
    for (bool is_over = false; !is_over; cycles++) {
        write(stream.ready, !stalls());
        offer();
        if (is_high(stream.valid) && is_high(stream.ready)) {
            values.push_back(read(stream.data));
            is_over = count ? values.size() == count : is_high(stream.last);
            idle_cycles = 0;
        }
        clock_edge();
    }
    write(stream.ready, 0);
    std::cout << std::dec << cycles << std::hex;
    for (uint64_t value : values)
        std::cout << ' ' << value;
    std::cout << '\n';
}

void obey(const std::string &line) {
    std::istringstream words(line);
    std::string command, name, word;
    words >> command >> name;
    if (command == "reset") {
        reset();
    } else if (command == "set") {
        words >> word;
        write(&named(ports, name), parse(word));
    } else if (command == "feed") {
        Stream &stream = named(streams, name);
        if (!stream.data->is_input)
            throw std::runtime_error("feed needs an input stream");
        while (words >> word)
            stream.queue.emplace_back(parse(word), (words >> std::ws).eof());
    } else if (command == "flush") {
        flush();
    } else if (command == "take") {
        words >> word;
        take(named(streams, name), parse_count(word));
    } else if (command == "tick") {
        for (size_t left = parse_count(name); left > 0; left--)
            cycle();
    } else if (command == "get") {
        offer();
        std::cout << "0 " << std::hex << read(&named(ports, name)) << '\n';
    } else if (command == "stall") {
        stall_percent = parse_count(name);
    } else if (!command.empty()) {
        throw std::runtime_error("there is no command `" + command + "`");
    }
}

}  // namespace

int main() try {
    ports = create_module();
    clock_port = optional_port("clk");
    for (auto &[name, port] : ports) {
        if (port.is_input)
            write(&port, 0);
        size_t end = name.rfind("_data");
        if (end == std::string::npos)
            continue;
        std::string stem = name.substr(0, end);
        auto part = [&](const char *suffix) { return optional_port(stem + suffix); };
        streams[stem] = {&port, part("_valid"), part("_ready"), part("_last"), {}};
        if (port.is_input)
            inputs.push_back(&streams[stem]);
    }
    reset();
    for (std::string line; std::getline(std::cin, line);)
        obey(line);
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
