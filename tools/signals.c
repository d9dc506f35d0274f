// SPDX-License-Identifier: Apache-2.0
/*
 * Writing what is pending before dying of a signal. A handler cannot safely
 * flush a stream, so it wakes a thread that does, and that raises the signal again.
 */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "tool.h"

/* For a pipe that nobody reads, or a stream whose lock a crashed thread holds. */
#define PATIENCE_SECONDS 2

static const int interruptions[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGXCPU, SIGPIPE };
static const int crashes[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT };

static sem_t woken;
static atomic_int caught;

static void take_interruption(int number)
{
	int saved = errno;

	caught = number;
	sem_post(&woken);
	errno = saved;
}

static void take_crash(int number)
{
	take_interruption(number);
	for (;;)
		pause();
}

static _Noreturn void flush_and_die(int number)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = number };
	struct itimerspec patience = { .it_value.tv_sec = PATIENCE_SECONDS };
	timer_t timer;

	if (!timer_create(CLOCK_MONOTONIC, &event, &timer))
		timer_settime(timer, 0, &patience, NULL);

	/* It stays locked, so that half a line cannot follow. */
	flockfile(stdout);
	fflush(NULL);
	raise(number);
	_exit(128 + number);
}

static void *await_signal(void *unused)
{
	while (sem_wait(&woken))
		continue;
	flush_and_die(caught);
}

/* One that is ignored stays so, as under nohup, and a sanitizer keeps its own. */
static void handle(const int *numbers, int count, void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESETHAND | SA_RESTART };
	struct sigaction before;

	for (int i = 0; i < count; i++)
		if (!sigaction(numbers[i], NULL, &before) && before.sa_handler == SIG_DFL)
			sigaction(numbers[i], &action, NULL);
}

void signals_catch(void)
{
	pthread_t thread;

	if (sem_init(&woken, 0, 0) || pthread_create(&thread, NULL, await_signal, NULL))
		return;
	pthread_detach(thread);
	handle(interruptions, VITRO_ARRAY_SIZE(interruptions), take_interruption);
	handle(crashes, VITRO_ARRAY_SIZE(crashes), take_crash);
}

void signals_defer_to_caught(void)
{
	while (caught)
		pause();
}
