// Smooths chunks of a signal on two streams, so that one's copies overlap the other's kernels.
// The smoothing passes are captured once into a graph and launched for each chunk.
//
//     tandem record -o cuda.tandem build/bin/tandem-cuda-example
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include <cuda_runtime.h>
#include <tandem/cuda.h>

constexpr int STREAMS = 2, CHUNKS = 8, PASSES = 10, LENGTH = 1 << 20, BLOCK = 256;
constexpr size_t BYTES = LENGTH * sizeof(float);

__global__ void smooth(const float *in, float *out)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = (in[(i + LENGTH - 1) % LENGTH] + 2 * in[i] + in[(i + 1) % LENGTH]) / 4;
}

__global__ void scale(float *values, float factor)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] *= factor;
}

static void check(cudaError_t error)
{
    if (error == cudaSuccess)
        return;
    std::fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(error));
    std::exit(1);
}

struct Lane {
    cudaStream_t stream;
    cudaGraphExec_t passes;
    float *values, *scratch;
};

static Lane create_lane()
{
    TANDEM_ZONE("create lane");
    Lane lane;
    check(cudaStreamCreateWithFlags(&lane.stream, cudaStreamNonBlocking));
    check(cudaMalloc(&lane.values, BYTES));
    check(cudaMalloc(&lane.scratch, BYTES));

    cudaGraph_t graph;
    check(cudaStreamBeginCapture(lane.stream, cudaStreamCaptureModeGlobal));
    for (int pass = 0; pass < PASSES; pass += 2) {
        smooth<<<LENGTH / BLOCK, BLOCK, 0, lane.stream>>>(lane.values, lane.scratch);
        smooth<<<LENGTH / BLOCK, BLOCK, 0, lane.stream>>>(lane.scratch, lane.values);
    }
    check(cudaStreamEndCapture(lane.stream, &graph));
    check(cudaGraphInstantiateWithFlags(&lane.passes, graph, 0));
    check(cudaGraphDestroy(graph));
    return lane;
}

static void submit(tandem_cuda_context *profiler, const Lane &lane, float *chunk)
{
    TANDEM_ZONE("submit");
    TANDEM_CUDA_ZONE(profiler, "chunk", lane.stream);
    check(cudaMemcpyAsync(lane.values, chunk, BYTES, cudaMemcpyHostToDevice, lane.stream));
    {
        TANDEM_CUDA_ZONE(profiler, "filter", lane.stream);
        check(cudaGraphLaunch(lane.passes, lane.stream));
        scale<<<LENGTH / BLOCK, BLOCK, 0, lane.stream>>>(lane.values, 2);
        check(cudaGetLastError());
    }
    check(cudaMemcpyAsync(chunk, lane.values, BYTES, cudaMemcpyDeviceToHost, lane.stream));
}

int main()
{
    // If this fails it says why, and the zones do nothing.
    tandem_cuda_context *profiler;
    tandem_cuda_context_create(&profiler);

    float *signal;
    check(cudaMallocHost(&signal, CHUNKS * BYTES));
    for (int i = 0; i < CHUNKS * LENGTH; i++)
        signal[i] = static_cast<float>(i % 2);

    Lane lanes[STREAMS];
    for (Lane &lane : lanes)
        lane = create_lane();
    for (int chunk = 0; chunk < CHUNKS; chunk++)
        submit(profiler, lanes[chunk % STREAMS], signal + chunk * LENGTH);
    check(cudaDeviceSynchronize());

    // Alternating zeros and ones smooth to a half, which is then doubled.
    int wrong = 0;
    for (int i = 0; i < CHUNKS * LENGTH; i++)
        wrong += std::fabs(signal[i] - 1) > 1e-6f;
    std::printf("smoothed %d chunks, with %d wrong values\n", CHUNKS, wrong);

    tandem_cuda_context_destroy(profiler);
    check(cudaDeviceReset());
    return wrong != 0;
}
