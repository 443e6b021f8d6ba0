#include "simulator.h"

#include "support/test.h"

enum {
    COMMANDS = 150,
    STREAMS = 10, /* from 1, on two GPUs */
    EVENTS = 4,
    GRAPHS = 2,
    GRAPH_NODES = 6,
    FIRST_DRIVER_STREAM = 20,
    QUEUE_DEPTH = 1022,
    BURST = 1400,
    NODE_KERNEL = 0,
    NODE_EMPTY = 5
};

/* What has to be over at some point of the program. */
struct point {
    struct op_set ops;
    int64_t work_done_ns, host_funcs_done_ns;
};

struct cuda_graph {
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
    struct cuda_graph graphs[GRAPHS];
    int64_t other_now_ns;                   /* of the thread that is not running */
    int64_t channel_starts_ns[STREAMS + 1]; /* of the last kernel in each */
    VEC(struct scene_row) stalls; /* records of a full queue, which come last so that rows correspond */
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
    /* After a longer silence, a thread could be taken to have waited for another. */
    int64_t longest_gap_ns = machine->simulation->threads == THREADS_RUN_APART ? 90 * US : 300 * US;
    int64_t start_ns = machine->now_ns + 1 + (draw(machine, 8) ? 0 : 1) * draw(machine, longest_gap_ns);
    machine->now_ns = MAX(start_ns, done_ns) + 3 * US + draw(machine, 3 * US);
    machine->simulation->end_ns = MAX(machine->simulation->end_ns, machine->now_ns);
    struct scene_row *row = scene_call(machine->scene, name, start_ns, machine->now_ns);
    row->call.stream = stream;
    return row;
}

/* Runs a kernel after `point`, and moves the point past it. */
static struct scene_row *run(struct machine *machine, int64_t stream, struct point *point, int64_t delay_ns)
{
    struct simulation *simulation = machine->simulation;
    int64_t start_ns = MAX(machine->now_ns, reached_ns(point)), channel = UNKNOWN;
    if (simulation->channels && stream <= STREAMS) {
        channel = stream % 2 * simulation->channels + stream / 2 % simulation->channels;
        start_ns = MAX(start_ns, machine->channel_starts_ns[channel]);
        machine->channel_starts_ns[channel] = start_ns + SIMULATED_LATENCY_NS;
    }
    start_ns += SIMULATED_LATENCY_NS + delay_ns;
    bool changed = draw(machine, 3) == 0;
    int64_t length_ns = 16 * US + draw(machine, draw(machine, 2) ? 20 * US : 400 * US);
    if (changed && simulation->speed_up)
        length_ns = (int64_t)((double)length_ns / simulation->speed_up);
    point->work_done_ns = start_ns + length_ns;
    simulation->end_ns = MAX(simulation->end_ns, point->work_done_ns);
    struct scene_row *row =
        scene_op(machine->scene, changed ? "changed" : "kernel", stream, start_ns, point->work_done_ns);
    row->op.channel = channel;
    return row;
}

/* The same for one of the simulation's `ops`. */
static struct scene_row *run_op(struct machine *machine, int64_t stream, struct point *point)
{
    struct simulation *simulation = machine->simulation;
    int place = simulation->op_count++;
    simulation->ops[place] = (struct simulated_op){machine->scene->rows.count, point->ops, machine->now_ns,
                                                   point->work_done_ns, point->host_funcs_done_ns};
    op_set_add(&point->ops, place);
    return run(machine, stream, point, place == simulation->delayed_op ? simulation->delay_ns : 0);
}

/* Fills the queue of an idle stream, so that the last launches wait for room. */
static void burst(struct machine *machine, int64_t stream)
{
    int64_t starts_ns[BURST];
    call(machine, "cudaStreamSynchronize", stream, reached_ns(&machine->streams[stream]));
    for (int i = 0; i < BURST; i++) {
        int64_t room_ns = i < QUEUE_DEPTH ? 0 : starts_ns[i - QUEUE_DEPTH];
        struct scene_row stall = *call(machine, "cudaLaunchKernel", stream, room_ns);
        stall.event.end_ns = room_ns;
        if (room_ns > stall.event.start_ns)
            vec_push(&machine->stalls, stall);
        starts_ns[i] = run(machine, stream, &machine->streams[stream], 0)->event.start_ns;
    }
}

static void switch_threads(struct machine *machine)
{
    int64_t now_ns = machine->now_ns;
    if (machine->simulation->threads == THREADS_TAKE_TURNS) {
        call(machine, "cudaMalloc", UNKNOWN, now_ns + MS); /* so that a turn is long enough to tell */
        machine->now_ns += 20 * US;
    } else {
        machine->now_ns = machine->other_now_ns;
        machine->other_now_ns = now_ns;
    }
    machine->scene->thread = 3 - machine->scene->thread;
}

/* Generation 0 is the graph as built, 1 its clone and 2 the executable one. */
static int64_t node_id(int graph, int generation, int node)
{
    return 1000 * (graph + 1) + 100 * generation + node;
}

static void build_graph(struct machine *machine, int number)
{
    struct cuda_graph *graph = &machine->graphs[number];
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
    if (machine->simulation->threads == THREADS_RUN_APART)
        number = (int)device_of(stream);
    struct cuda_graph *graph = &machine->graphs[number];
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
            run_op(machine, runs_on, &nodes[to])->op.graph_node = node_id(number, 2, to);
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
    if (machine->simulation->threads == THREADS_RUN_APART) { /* each keeps to one GPU */
        stream = (stream - 1) / 2 * 2 + machine->scene->thread;
        event = event / 2 * 2 + machine->scene->thread - 1;
    }
    if (choice < 45) {
        call(machine, "cudaLaunchKernel", stream, 0);
        run_op(machine, stream, enqueue(machine, stream));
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
        if (simulation->bursts && stream == STREAMS)
            machine.kinds[stream] = STREAM_NON_BLOCKING;
        scene_stream(scene, stream, machine.kinds[stream], device_of(stream));
    }
    for (int graph = 0; graph < GRAPHS; graph++)
        build_graph(&machine, graph);
    machine.other_now_ns = machine.now_ns;
    for (int i = 0; i < COMMANDS && simulation->op_count + GRAPH_NODES <= SIMULATED_OPS; i++) {
        if (simulation->threads == THREADS_RUN_APART || (simulation->threads && draw(&machine, 20) == 0))
            switch_threads(&machine);
        if (simulation->bursts && i == COMMANDS / 2)
            burst(&machine, STREAMS);
        step(&machine);
    }
    vec_each (stall, &machine.stalls)
        scene_host(scene, CATEGORY_QUEUE_FULL, "Command buffer full", stall->event.start_ns,
                   stall->event.end_ns);
    vec_free(&machine.stalls);
}
