#include "simulator.h"

#include "support/test.h"

enum {
    COMMANDS = 150,
    STREAMS = 10, /* from 1, on two GPUs */
    EVENTS = 4,
    GRAPHS = 2,
    GRAPH_NODES = 6,
    FIRST_DRIVER_STREAM = 20,
    NODE_KERNEL = 0,
    NODE_EMPTY = 5
};

/* What has to be over at some point of the program. */
struct point {
    struct op_set ops;
    int64_t work_done_ns, host_funcs_done_ns;
};

struct graph {
    bool is_empty[GRAPH_NODES], edge[GRAPH_NODES][GRAPH_NODES];
    struct point last_launch;
};

struct machine {
    struct simulation *simulation;
    struct scene *scene;
    uint64_t random;
    int64_t now_ns;
    int64_t kinds[STREAMS + 1];
    struct point streams[STREAMS + 1], events[EVENTS];
    struct graph graphs[GRAPHS];
};

static int64_t draw(struct machine *machine, int64_t bound)
{
    return test_random(&machine->random, bound);
}

static void join(struct point *point, const struct point *other)
{
    op_set_join(&point->ops, &other->ops);
    point->work_done_ns = MAX(point->work_done_ns, other->work_done_ns);
    point->host_funcs_done_ns = MAX(point->host_funcs_done_ns, other->host_funcs_done_ns);
}

static int64_t reached_ns(const struct point *point)
{
    return MAX(point->work_done_ns, point->host_funcs_done_ns);
}

static int64_t device_of(int64_t stream)
{
    return stream % 2;
}

static bool bars(const struct machine *machine, int64_t legacy, int64_t other)
{
    return machine->kinds[legacy] == STREAM_LEGACY_DEFAULT && machine->kinds[other] != STREAM_NON_BLOCKING &&
           device_of(legacy) == device_of(other);
}

/* Brings the stream up to what a new command in it must wait for. */
static struct point *enqueue(struct machine *machine, int64_t stream)
{
    for (int64_t other = 1; other <= STREAMS; other++)
        if (bars(machine, stream, other) || bars(machine, other, stream))
            join(&machine->streams[stream], &machine->streams[other]);
    return &machine->streams[stream];
}

static struct scene_row *call(struct machine *machine, const char *name, int64_t stream, int64_t done_ns)
{
    int64_t start_ns = machine->now_ns + 1 + (draw(machine, 8) ? 0 : 1) * draw(machine, 300 * US);
    machine->now_ns = MAX(start_ns, done_ns) + 3 * US + draw(machine, 3 * US);
    machine->simulation->end_ns = MAX(machine->simulation->end_ns, machine->now_ns);
    struct scene_row *row = scene_call(machine->scene, name, start_ns, machine->now_ns);
    row->call.stream = stream;
    return row;
}

/* Runs a kernel after `point`, and moves the point past it. */
static struct scene_row *run(struct machine *machine, int64_t stream, struct point *point)
{
    struct simulation *simulation = machine->simulation;
    int place = simulation->op_count++;
    int64_t start_ns = MAX(machine->now_ns, reached_ns(point)) + US + draw(machine, 2 * US) +
                       (place == simulation->delayed_op ? simulation->delay_ns : 0);
    simulation->ops[place] = (struct simulated_op){machine->scene->rows.count, point->ops, machine->now_ns,
                                                   point->work_done_ns, point->host_funcs_done_ns};
    op_set_add(&point->ops, place);
    int64_t longest_ns = draw(machine, 2) ? 20 * US : 400 * US;
    point->work_done_ns = start_ns + US + draw(machine, longest_ns);
    simulation->end_ns = MAX(simulation->end_ns, point->work_done_ns);
    return scene_op(machine->scene, "kernel", stream, start_ns, point->work_done_ns);
}

/* Generation 0 is the graph as built, 1 its clone and 2 the executable one. */
static int64_t node_id(int graph, int generation, int node)
{
    return 1000 * (graph + 1) + 100 * generation + node;
}

static void build_graph(struct machine *machine, int number)
{
    struct graph *graph = &machine->graphs[number];
    for (int to = 0; to < GRAPH_NODES; to++) {
        graph->is_empty[to] = to > 0 && draw(machine, 4) == 0;
        for (int generation = 0; generation < 3; generation++)
            writer_graph_node(machine->scene->writer,
                              &(struct graph_node){1, node_id(number, generation, to),
                                                   node_id(number, generation, 99),
                                                   graph->is_empty[to] ? NODE_EMPTY : NODE_KERNEL,
                                                   generation ? node_id(number, generation - 1, to) : UNKNOWN,
                                                   UNKNOWN, UNKNOWN});
        for (int from = 0; from < to; from++)
            if ((graph->edge[from][to] = draw(machine, 3) == 0))
                writer_graph_edge(machine->scene->writer,
                                  &(struct graph_edge){1, node_id(number, 0, from), node_id(number, 0, to)});
    }
}

static void launch_graph(struct machine *machine, int64_t stream)
{
    int number = (int)draw(machine, GRAPHS);
    struct graph *graph = &machine->graphs[number];
    struct point *all = enqueue(machine, stream), nodes[GRAPH_NODES];
    bool uses_own_stream = draw(machine, 2);
    call(machine, "cudaGraphLaunch", stream, 0)->call.graph = node_id(number, 2, 99);
    join(all, &graph->last_launch);
    for (int to = 0; to < GRAPH_NODES; to++) {
        nodes[to] = *all;
        for (int from = 0; from < to; from++)
            if (graph->edge[from][to])
                join(&nodes[to], &nodes[from]);
        int64_t runs_on =
            to == 0 && uses_own_stream ? stream : FIRST_DRIVER_STREAM + number * GRAPH_NODES + to;
        if (!graph->is_empty[to])
            run(machine, runs_on, &nodes[to])->op.graph_node = node_id(number, 2, to);
    }
    for (int node = 0; node < GRAPH_NODES; node++)
        join(all, &nodes[node]);
    graph->last_launch = *all;
}

static void synchronise(struct machine *machine, int64_t stream, int64_t event)
{
    if (draw(machine, 2))
        call(machine, "cudaEventSynchronize", UNKNOWN, reached_ns(&machine->events[event]))->call.event =
            event;
    else if (machine->kinds[stream] == STREAM_NON_BLOCKING)
        call(machine, "cudaStreamSynchronize", stream, reached_ns(&machine->streams[stream]));
}

static void step(struct machine *machine)
{
    int64_t choice = draw(machine, 100), stream = 1 + draw(machine, STREAMS), event = draw(machine, EVENTS);
    if (choice < 45) {
        call(machine, "cudaLaunchKernel", stream, 0);
        run(machine, stream, enqueue(machine, stream));
    } else if (choice < 65) {
        call(machine, "cudaEventRecord", stream, 0)->call.event = event;
        machine->events[event] = *enqueue(machine, stream);
    } else if (choice < 85) {
        call(machine, "cudaStreamWaitEvent", stream, 0)->call.event = event;
        join(enqueue(machine, stream), &machine->events[event]);
    } else if (choice < 90) {
        launch_graph(machine, stream);
    } else if (choice < 97) {
        synchronise(machine, stream, event);
    } else if (machine->simulation->host_funcs) {
        struct point *point = enqueue(machine, stream);
        call(machine, "cudaLaunchHostFunc", stream, 0);
        point->host_funcs_done_ns =
            MAX(machine->now_ns, reached_ns(point)) + 20 * US + draw(machine, 300 * US);
    }
}

void simulate(struct simulation *simulation, struct scene *scene)
{
    static const int64_t kinds[] = {STREAM_BLOCKING, STREAM_PER_THREAD_DEFAULT, STREAM_NON_BLOCKING,
                                    STREAM_NON_BLOCKING};
    struct machine machine = {
        .simulation = simulation, .scene = scene, .random = simulation->seed, .now_ns = MS};
    simulation->op_count = 0;
    simulation->end_ns = 0;
    for (int64_t stream = 1; stream <= STREAMS; stream++) {
        machine.kinds[stream] = stream <= 2 ? STREAM_LEGACY_DEFAULT : kinds[draw(&machine, COUNT_OF(kinds))];
        scene_stream(scene, stream, machine.kinds[stream], device_of(stream));
    }
    for (int graph = 0; graph < GRAPHS; graph++)
        build_graph(&machine, graph);
    for (int i = 0; i < COMMANDS && simulation->op_count + GRAPH_NODES <= SIMULATED_OPS; i++)
        step(&machine);
}
