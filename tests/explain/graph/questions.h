/* What the tests of the graph ask of a scene. */
#pragma once

#include "explain/findings/findings.h"
#include "explain/graph/needs.h"
#include "explain/graph/path.h"
#include "support/scene.h"

/* No answer may depend on the order in which rows were written. */
void scene_open_shuffled(struct scene *scene, uint64_t seed);
/* "event producer guaranteed", or "unknown". It lasts until the next call. */
const char *scene_holder(struct scene *scene, const char *name);
/* The verdict and the lines. They last until the next call. */
const char *scene_caption(struct scene *scene, const char *name);
/* The worst finding with this cause, or NULL. It lasts until the next call. */
const struct finding *scene_finding(struct scene *scene, const char *cause);
/* Fails the test unless the steps tile the path and its shares add up. */
void scene_check_path(const struct path *path);
