/* Usage: PROGRAM ZONES THREADS
 * The threads take turns at the empty workload until each has made ZONES zones, so every track is
 * short bursts with long gaps between. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

#include "bench/workload.h"

enum {
    TURNS = 50,
    THREADS_MAX = 10000
};

static struct player {
    pthread_t thread;
    sem_t turn;
} players[THREADS_MAX];
static size_t count;
static uint64_t zones;

static void *play(void *argument)
{
    struct player *player = argument;
    for (int turn = 0; turn < TURNS; turn++) {
        sem_wait(&player->turn);
        workload_run(WORKLOAD_EMPTY, zones / TURNS);
        sem_post(&players[(size_t)(player - players + 1) % count].turn);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3 || !(count = strtoul(argv[2], NULL, 10)) || count > THREADS_MAX)
        return 2;
    zones = strtoull(argv[1], NULL, 10);
    for (size_t i = 0; i < count; i++)
        if (sem_init(&players[i].turn, 0, 0) ||
            pthread_create(&players[i].thread, NULL, play, &players[i]))
            return 1;
    sem_post(&players[0].turn);
    for (size_t i = 0; i < count; i++)
        pthread_join(players[i].thread, NULL);
    return 0;
}
