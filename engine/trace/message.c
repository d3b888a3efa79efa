/* print, reject and fatal_error. */
#include "trace/evaluator.h"

#include <stdio.h>

/* Longer messages are cut. */
enum { LONGEST_MESSAGE = 2000 };

typedef struct {
    char text[LONGEST_MESSAGE];
    size_t length;
} Message;

static void append(Message *message, const char *text) {
    size_t length = strnlen(text, sizeof message->text - 1 - message->length);
    memcpy(message->text + message->length, text, length);
    message->length += length;
}

static void append_cells(Message *message, const Value *value, const int *strides, int d,
                         int offset) {
    if (d == type_rank(value->type)) {
        Real cell = value->cells[offset];
        char number[32];
        snprintf(number, sizeof number, value->type.base == BASE_INT ? "%.0f" : "%g", cell.number);
        append(message, number);
        return;
    }
    append(message, "[");
    for (int i = 0; i < value->dims[d] && message->length < sizeof message->text - 1; i++) {
        append(message, i ? "," : "");
        append_cells(message, value, strides, d + 1, offset + i * strides[d]);
    }
    append(message, "]");
}

void run_message(Evaluator *ev, const Stmt *stmt) {
    Graph *g = ev->g;
    bool compiling = g->nodes.count && !g->eager;
    bool wanted = !compiling && (stmt->kind != STMT_PRINT || g->printer.write);
    Message *message = ARENA_NEW(ev->arena, Message, 1);
    for (int i = 0; i < stmt->n_args; i++) {
        if (stmt->args[i]->kind == EXPR_STRING) {
            append(message, stmt->args[i]->text);
            continue;
        }
        Value value = eval_value(ev, stmt->args[i]); /* even if unwanted: it may draw, or fail */
        int strides[MAX_RANK];
        value_strides(&value, strides);
        if (wanted)
            append_cells(message, &value, strides, 0, 0);
    }
    evaluator_at(ev, stmt->position);
    if (stmt->kind == STMT_REJECT)
        graph_reject(g, "%s", message->text);
    if (stmt->kind == STMT_FATAL_ERROR)
        graph_fail(g, "%s", message->text);
    if (compiling)
        graph_signal(g, SIGNAL_PRINT);
    else if (wanted && !g->printer.write(g->printer.context, message->text))
        g->printer.write = NULL;
}
