#include "nodes/step/report_queue.h"

#include "schemas/base/memory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

enum { WINDOW = 4096, LARGEST = 1500, REPORTS = 2000, SEEDS = 20, WIRE_SIZE = 4096 };

static void the_window_is_shared_among_the_nodes(void **state)
{
    assert_int_equal(report_window(0), 2 << 20);
    assert_int_equal(report_window(1), 2 << 20);
    assert_int_equal(report_window(128), 512 << 10);
    assert_int_equal(report_window(100000), 64 << 10);
}

static void an_acknowledgement_cannot_drop_what_was_never_sent(void **state)
{
    OWNED(report_queue_release) struct report_queue queue = { .window = WINDOW };
    struct step_report report;
    report_queue_add(&queue, &(struct step_report){ .text = "first" });
    report_queue_add(&queue, &(struct step_report){ .text = "second" });
    assert_true(report_queue_next(&queue, &report));
    report_queue_acknowledge(&queue, UINT64_MAX);
    report_queue_rewind(&queue);
    assert_true(report_queue_next(&queue, &report));
    assert_int_equal(report.sequence, 2);
    assert_string_equal(report.text, "second");
    assert_false(report_queue_next(&queue, &report));
}

/* A supervisor and a client, with a tree between them that may break and lose all that it holds. */
struct simulation {
    uint64_t random;
    struct report_queue queue;
    struct step_report wire[WIRE_SIZE];
    size_t sent, delivered;
    uint64_t taken, ack;
};

static uint32_t draw(struct simulation *sim, uint32_t below)
{
    sim->random = sim->random * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(sim->random >> 33) % below;
}

static void produce(struct simulation *sim)
{
    char data[LARGEST];
    memset(data, (char)(sim->queue.last_sequence + 1), sizeof data);
    if (sim->queue.last_sequence < REPORTS && !report_queue_is_full(&sim->queue))
        report_queue_add(&sim->queue,
                         &(struct step_report){ .data = bytes_of(data, 1 + draw(sim, LARGEST)) });
    for (struct step_report report; report_queue_next(&sim->queue, &report);) {
        assert_int_equal(report.data.data[report.data.size - 1], (uint8_t)report.sequence);
        sim->wire[sim->sent++ % WIRE_SIZE] = report;
    }
    assert_true(sim->queue.held < WINDOW + 2 * LARGEST);
}

static void consume(struct simulation *sim)
{
    if (sim->delivered == sim->sent)
        return;
    const struct step_report *report = &sim->wire[sim->delivered++ % WIRE_SIZE];
    assert_true(report->sequence <= sim->taken + 1);
    sim->taken += report->sequence == sim->taken + 1;
    if (report->wants_ack)
        sim->ack = sim->taken;
}

static void every_report_arrives_once_through_a_tree_that_breaks(void **state)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        FREED struct simulation *sim = xcalloc(1, sizeof *sim);
        sim->random = seed;
        sim->queue.window = WINDOW;
        for (int turn = 0; sim->taken < REPORTS; turn++) {
            if (turn > 100 * REPORTS)
                fail_msg("stalled at report %d with seed %d", (int)sim->taken, (int)seed);
            uint32_t choice = draw(sim, 100);
            if (choice < 40) {
                produce(sim);
            } else if (choice < 80) {
                consume(sim);
            } else if (choice < 98) {
                report_queue_acknowledge(&sim->queue, sim->ack);
            } else {
                sim->delivered = sim->sent;
                sim->ack = 0;
                report_queue_rewind(&sim->queue);
            }
        }
        report_queue_acknowledge(&sim->queue, REPORTS);
        assert_int_equal(sim->queue.held, 0);
        assert_int_equal(sim->queue.in_flight, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_window_is_shared_among_the_nodes),
        cmocka_unit_test(an_acknowledgement_cannot_drop_what_was_never_sent),
        cmocka_unit_test(every_report_arrives_once_through_a_tree_that_breaks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
