// SPDX-License-Identifier: Apache-2.0
/*
 * Running an executable. The device takes a stretch of steps, up to one whose
 * values must go to the host, and then one download brings all that it reported.
 * A faulted index reads element 0, so the steps after a fault do no harm.
 */
#include "executable.h"

/* A recording takes longer to start than this many launches do. */
#define FEW_STEPS 2

struct stretch {
	const struct gpu_sequence *sequence;
	const struct gpu_step *first;
	const struct gpu_step *end;
};

static int enqueue_step(struct gpu_executable *x, const struct gpu_step *step)
{
	const struct vitro_launch *launch = step->launch;
	struct gpu_command command = step->command;

	command.buffers = x->arguments;
	for (int i = 0; launch && i < launch->kernel->n_args; i++)
		command.buffers[command.n_buffers++] = x->handles[launch->kernel->args[i].buffer];
	if (command.page >= 0)
		command.buffers[command.n_buffers++] = x->desk.buffer;
	if (launch && launch->call) {
		const struct gpu_call *call = launch->call;

		return call->enqueue(x->device, call, command.buffers);
	}
	return x->device->ops->enqueue(x->device, &command);
}

static int enqueue(struct gpu_executable *x, const struct gpu_step *step,
		   const struct gpu_step *end)
{
	for (; step < end; step++)
		if (enqueue_step(x, step) ||
		    (x->device->synchronous && x->device->ops->wait(x->device)))
			return gpu_blame(x, step->launch);
	return 0;
}

static bool has_ports(const struct gpu_executable *x, const struct gpu_recording *recording)
{
	for (int i = 0; i < x->n_ports; i++)
		if (recording->ports[i] != x->handles[x->ports[i]])
			return false;
	return recording->used;
}

/* NULL where these ports are new. They then take the place of those that were used longest ago. */
static struct gpu_recording *find_recording(struct gpu_executable *x)
{
	struct gpu_recording *oldest = x->recordings;

	for (struct gpu_recording *r = x->recordings; r < x->recordings + RECORDING_LIMIT; r++) {
		if (has_ports(x, r)) {
			r->used = ++x->calls;
			return r;
		}
		if (r->used < oldest->used)
			oldest = r;
	}
	if (oldest->handle)
		x->device->ops->release_recording(x->device, oldest->handle);
	oldest->handle = NULL;
	oldest->used = ++x->calls;
	for (int i = 0; i < x->n_ports; i++)
		oldest->ports[i] = x->handles[x->ports[i]];
	return NULL;
}

static int record(struct gpu_executable *x, const struct stretch *stretch, void **recording)
{
	const struct gpu_ops *ops = x->device->ops;
	int status = ops->record(x->device);

	if (status)
		return status;
	status = enqueue(x, stretch->first, stretch->end);
	return ops->stop_recording(x->device, status ? NULL : recording) ?: status;
}

static int submit(struct gpu_executable *x, const struct stretch *stretch)
{
	int count = stretch->end - stretch->first;
	struct gpu_recording *recording = NULL;
	int status;

	if (x->device->replays && stretch->first == x->call.steps && count == x->call.count &&
	    count > FEW_STEPS)
		recording = find_recording(x);
	if (!recording)
		return enqueue(x, stretch->first, stretch->end);
	status = recording->handle ? 0 : record(x, stretch, &recording->handle);
	if (!status && x->device->ops->replay(x->device, recording->handle))
		status = gpu_blame_any(x, stretch->first, stretch->end);
	return status;
}

/* Wait for the stretch, and bring the mirror up to date with what it reported. */
static int collect(struct gpu_executable *x, const struct stretch *stretch)
{
	struct gpu_device *device = x->device;
	int64_t begin = stretch->first->begin, size = stretch->end[-1].end - begin;

	if (size ? device->ops->download(device, gpu_desk_at(&x->desk, begin), x->desk.buffer,
					 begin, size) :
		   device->ops->wait(device))
		return gpu_blame_any(x, stretch->first, stretch->end);
	return 0;
}

/* Seek what is known so far of each fault's element. False where there is no fault. */
static bool narrow_faults(struct gpu_executable *x, const struct stretch *stretch)
{
	bool any = false;

	for (const struct gpu_step *step = stretch->first; step < stretch->end; step++) {
		for (int i = 0; i < step->n_faults; i++) {
			struct gpu_fault *fault = &gpu_faults_of(&x->desk, step)[i];

			if (fault->high == GPU_NO_FAULT)
				continue;
			fault->sought = (int64_t)fault->high << 32 | fault->low;
			any = true;
		}
	}
	return any;
}

/* Later steps have overwritten what a faulty one read, so each run starts from the inputs. */
static int pin_faults_down(struct gpu_executable *x, const struct stretch *stretch)
{
	int64_t begin = stretch->first->begin, size = stretch->end[-1].end - begin;
	struct gpu_device *device = x->device;
	int status = 0;

	for (int run = 0; run < 2 && !status && narrow_faults(x, stretch); run++) {
		x->desk.faulted = true;
		status = device->ops->upload(device, x->desk.buffer, begin,
					     gpu_desk_at(&x->desk, begin), size);
		status = status ?: enqueue(x, stretch->sequence->steps, stretch->end);
		status = status ?: collect(x, stretch);
	}
	return status;
}

static int run_stretch(struct gpu_executable *x, const struct stretch *stretch)
{
	int status = gpu_enter(x->device);

	if (status)
		return status;
	if (x->desk.faulted && stretch->first == stretch->sequence->steps)
		status = gpu_desk_wipe(x);
	status = status ?: submit(x, stretch);
	status = status ?: collect(x, stretch);
	status = status ?: pin_faults_down(x, stretch);
	x->desk.faulted |= status && x->desk.length;
	gpu_leave(x->device);
	return status;
}

static struct vitro_tensor *download_values(struct gpu_executable *x,
					    const struct gpu_sighting *sighting)
{
	struct vitro_tensor *values = vitro_tensor_new(x->plan->ctx, &sighting->tap->type);
	int status = values ? gpu_enter(x->device) : VITRO_ENOMEM;

	if (!status) {
		status = x->device->ops->download(x->device, vitro_tensor_data(values),
						  x->desk.buffer, sighting->values,
						  vitro_type_bytes(&sighting->tap->type));
		gpu_leave(x->device);
	}
	if (!status)
		return values;
	vitro_tensor_unref(values);
	return NULL;
}

static int deliver(struct gpu_executable *x, const struct gpu_sighting *sighting,
		   struct vitro_run *run)
{
	struct vitro_tensor *values = NULL;
	struct vitro_stats stats;
	int status;

	if (sighting->values >= 0 && !(values = download_values(x, sighting)))
		return vitro_error_status(x->plan->ctx);
	if (sighting->width)
		stats = gpu_desk_stats(&x->desk, sighting);
	status = vitro_plan_deliver(x->plan, &x->faults, run, sighting->tap,
				    sighting->width ? &stats : NULL, values);
	vitro_tensor_unref(values);
	return status;
}

static int report_step(struct gpu_executable *x, const struct gpu_step *step, struct vitro_run *run)
{
	int status = 0;

	for (int i = 0; i < step->n_faults; i++) {
		const struct gpu_fault *fault = &gpu_faults_of(&x->desk, step)[i];

		if (fault->high != GPU_NO_FAULT)
			vitro_faults_add(&x->faults,
					 &(struct vitro_fault){ &step->launch->kernel->insns[i],
								fault->sought, fault->index });
	}
	if (step->n_faults)
		status = vitro_faults_check(x->plan, &x->faults, step->launch->kernel);
	for (int i = 0; i < step->n_sightings && !status; i++)
		status = deliver(x, &step->sightings[i], run);
	return status;
}

int gpu_run(struct gpu_executable *x, const struct gpu_sequence *sequence, struct vitro_run *run)
{
	struct stretch stretch = { sequence, .end = sequence->steps };
	int status = 0;

	x->faults.count = 0;
	x->faults.lost = false;
	for (int i = 0; i < sequence->count && !status; i++) {
		if (!sequence->steps[i].stops && i + 1 < sequence->count)
			continue;
		stretch.first = stretch.end;
		stretch.end = &sequence->steps[i + 1];
		status = run_stretch(x, &stretch);
		for (const struct gpu_step *s = stretch.first; s < stretch.end && !status; s++)
			status = report_step(x, s, run);
	}
	return status;
}

int gpu_launch(struct vitro_executable *executable, void *const *inputs, void *const *outputs,
	       struct vitro_run *run)
{
	struct gpu_executable *x = vitro_container_of(executable, struct gpu_executable, base);

	for (const int *port = x->ports; port < x->ports + x->n_ports; port++) {
		const struct vitro_buffer *buffer = &x->plan->buffers[*port];
		const struct gpu_buffer *given =
			(buffer->kind == VITRO_BUFFER_INPUT ? inputs : outputs)[buffer->index];

		x->handles[*port] = given->handle;
	}
	return vitro_plan_deliver_empty(x->plan, run) ?: gpu_run(x, &x->call, run);
}
