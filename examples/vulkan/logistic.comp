#version 450
// Iterates the logistic map on each value.

layout(local_size_x = 64) in;
layout(binding = 0) buffer Values { float values[]; };
layout(push_constant) uniform Arguments { uint steps; };

void main()
{
    float x = values[gl_GlobalInvocationID.x];
    for (uint i = 0; i < steps; i++)
        x = 2.5 * x * (1.0 - x);
    values[gl_GlobalInvocationID.x] = x;
}
